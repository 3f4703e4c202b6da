"""Unicode for the characters of symbol fonts, whose codes are only indices into the font."""

_SYMBOL = {
    **dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0x20)),
    **dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x61)),
    **dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—", 0xA0)),
    **dict(enumerate("®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xD2)),
}
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": dict(zip(b"\x6f\xa8\xa7\xe0\xfb\xfc\xfd\xfe", "☐☐•→✗✓☒☑", strict=True)),
    "wingdings 2": dict(zip(b"\x4f\x50\x52\x53\x54\xa3", "✗✓☑☒☒☐", strict=True)),
}


def symbol(font: str, code: int) -> str:
    """A picture that has no character becomes a space, which keeps the words around it apart."""
    font, index = font.casefold(), code - 0xF000 if code >> 8 == 0xF0 else code
    if index < 0x100 and (font == "symbol" or font.startswith(("wingdings", "webdings"))):
        return _FONTS.get(font, {}).get(index, " ")
    return chr(index) if 0 <= index < 0x110000 and chr(index).isprintable() else " "

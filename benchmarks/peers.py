"""The tools that masm-ray is timed beside. Each is imported only when it is asked for."""

import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from masm_ray.encoders.hub import fetch_encoder

Examples = Sequence[tuple[str, str]]
Predict = Callable[[list[str]], object]
_WARM_UP_SHARE = 16
_SETFIT_WARM_UP_STEPS, _SETFIT_TIMED_STEPS = 1, 5


def rate(work: Callable[[Any], object], items: Any) -> float:
    """Items a second, after a warm-up."""
    work(items[: max(len(items) // _WARM_UP_SHARE, 2)])
    start = time.perf_counter()
    work(items)
    return len(items) / (time.perf_counter() - start)


def library_encoder(name: str, device: str = "cpu") -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(fetch_encoder(name)), device=device).float()


def within_window(encoder: Any, texts: list[str]) -> list[str]:
    """The part of each text that sentence-transformers reads. masm-ray would read it all."""
    most = encoder.max_seq_length - 8
    options = {"add_special_tokens": False, "truncation": True, "return_offsets_mapping": True}
    spans = encoder.tokenizer(texts, max_length=most, **options)["offset_mapping"]
    return [text[: own[-1][1]] if own else text for text, own in zip(texts, spans, strict=True)]


def fasttext_peer(examples: Examples) -> Predict:
    """Supervised, with bigrams. It needs words between spaces, and texts of one line."""
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as training:
        for text, label in examples:
            print("__label__" + "_".join(label.split()), *text.split(), file=training, flush=True)
        # With fewer than 10 threads, fastText leaves weights uninitialised.
        model = fasttext.train_supervised(training.name, wordNgrams=2, thread=12, verbose=0)
    predict: Predict = model.predict
    return predict


def onnx_peer(encoder: Any) -> Predict:
    """all-MiniLM-L6-v2 in int8 on ONNX Runtime, batched by length."""
    import onnxruntime
    from huggingface_hub import hf_hub_download

    file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    options = {"padding": True, "truncation": True, "max_length": encoder.max_seq_length}

    def embed(texts: list[str]) -> None:
        ordered = sorted(texts, key=len)
        for at in range(0, len(texts), 16):
            inputs = encoder.tokenizer(ordered[at : at + 16], return_tensors="np", **options)
            (session.run(None, dict(inputs))[0] * inputs["attention_mask"][..., None]).sum(1)

    return embed


def setfit_peer(name: str, examples: Examples) -> tuple[Predict, float]:
    """Its `predict`, and the seconds that 20 pair iterations would take, from a few steps."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.linear_model import LogisticRegression
    from transformers import PrinterCallback, TrainerCallback

    ends: list[float] = []

    class Clock(TrainerCallback):  # type: ignore[misc]
        def on_step_end(self, *arguments: Any, **named: Any) -> None:
            ends.append(time.perf_counter())

    model = SetFitModel(library_encoder(name), LogisticRegression())
    texts, labels = map(list, zip(*examples, strict=True))
    steps = _SETFIT_WARM_UP_STEPS + _SETFIT_TIMED_STEPS
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, 16, 1, steps, num_iterations=20, save_strategy="no", show_progress_bar=False
        )
        data = Dataset.from_dict({"text": texts, "label": labels})
        trainer = Trainer(model, settings, data, callbacks=[Clock()])
        trainer.remove_callback(PrinterCallback)
        trainer.train_embeddings(texts, labels)
    model.model_head.fit(np.eye(2, model.model_body.encode("a").size), labels[:1] + labels[-1:])
    all_steps = 2 * 20 * len(examples) / 16
    return model.predict, all_steps * float(np.diff(ends)[-_SETFIT_TIMED_STEPS:].mean())

"""The routes that hand out cards and take decisions."""

from typing import Annotated, Any

from fastapi import FastAPI, Query

from masm_ray.errors import MasmError
from masm_ray.results.history import MODEL_PREFIX
from masm_ray.results.review.cards import Card
from masm_ray.results.review.queue import ReviewQueue, Turn
from serve_app import deciding
from serve_app import review_schemas as schemas
from serve_app.clerks import Clerk
from serve_app.review_schemas import Decision, RecordName
from serve_app.schemas import Limit, Name, Offset, Short
from serve_app.service import Service


def add_review(api: FastAPI, service: Service) -> None:
    @api.post("/v1/results/{name}/next")
    async def next_card(name: Name, body: schemas.NextRequest, clerk: Clerk) -> schemas.Turn:
        """The same card until it is decided or skipped. Looking at it stores no answer."""
        desk = await service.desk(name)
        (card, left, preparing), decision = await desk.quickly(
            lambda: _turn(desk.queue, body, clerk)
        )
        if card is None:
            return schemas.Turn(card=None, left=left, preparing=preparing)
        choices = await service.choices.of(card, desk)
        fields: dict[str, Any] = card._asdict() | {"guess": list(card.guess)}
        shown = schemas.Card(**fields, choices=choices, decision=decision)
        return schemas.Turn(card=shown, left=left, preparing=False)

    @api.put("/v1/results/{name}/decisions/{record}")
    async def decide(
        name: Name, record: RecordName, body: schemas.NewDecision, clerk: Clerk
    ) -> Decision:
        """It is safe to send twice."""
        desk = await service.desk(name)
        return await desk.quickly(lambda: deciding.decide(desk.queue, record, body, clerk))

    @api.delete("/v1/results/{name}/decisions/{record}")
    async def withdraw(
        name: Name,
        record: RecordName,
        clerk: Clerk,
        number: Annotated[int | None, Query(description="Withdraw no other decision.")] = None,
        overrule: Annotated[bool, Query(description="Even if it is another person's.")] = False,
    ) -> schemas.StandingDecision:
        """Any decision before it counts again, and is returned."""
        desk = await service.desk(name)
        earlier = await desk.quickly(
            lambda: deciding.withdraw(desk.queue, record, number, clerk, overrule)
        )
        return schemas.StandingDecision(decision=earlier)

    @api.get("/v1/results/{name}/decisions")
    async def list_decisions(
        name: Name, by: Short | None = None, offset: Offset = 0, limit: Limit = 50
    ) -> schemas.Decisions:
        """Those that count, newest first."""
        desk = await service.desk(name)
        return await desk.quickly(lambda: deciding.page_of_decisions(desk.queue, by, offset, limit))


def _turn(
    queue: ReviewQueue, request: schemas.NextRequest, clerk: str
) -> tuple[Turn, Decision | None]:
    if request.skip:
        queue.skip(request.skip, clerk)
    turn = queue.show(request.record, clerk) if request.record else queue.next(clerk, request.queue)
    return turn, _decision_on(turn.card, queue) if turn.card else None


def _decision_on(card: Card, queue: ReviewQueue) -> Decision | None:
    if card.text is None:
        raise MasmError("The input no longer has this record's text, so it cannot be shown.")
    decision = deciding.standing(queue, card.record, card.text)
    would_sway = decision and card.blind and decision.decided_by.startswith(MODEL_PREFIX)
    return None if would_sway else decision

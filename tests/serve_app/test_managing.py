"""Keys, and making, refitting and changing classifiers, without Ray."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from masm_ray import Classifier
from masm_ray.bulk import BulkJob
from masm_ray.errors import MasmError
from masm_ray.results.decisions import Decision, DecisionLog
from masm_ray.results.review.lineup import audited
from masm_ray.results.sources import with_inputs
from masm_ray.storage import Location
from serve_app.settings import Settings
from tests.bulk.class_kinds import A, B, C, D, about, fitted, labelled
from tests.cli.test_commands import masm
from tests.s3_server import free_ports
from tests.serve_app.light import serving_lightly
from tests.serve_app.office import Clerk, clear, doubtful, files_with, ok, refused, sheet

EXAMPLES = [{"text": t, "label": names} for t, names in labelled(4, several=False, nested=False)]
CORPUS = [text for text, _ in labelled(40, several=False, nested=False, seed=1)]


@pytest.fixture
def server(tmp_path):
    with serving_lightly(fitted(), tmp_path / "store") as running:
        yield running


class Manager(Clerk):
    def __init__(self, server, classifier):
        super().__init__(server, "clerk-1")
        self.classifier, self._store = classifier, server.results

    def manage(self, method, path="", headers=None, **body):
        path = f"/v1/classifiers/{self.classifier}/{path}".rstrip("/")
        return self.call(method, path, json=body, headers=headers or {})

    def overview(self):
        return ok(self.manage("GET", "overview"))

    def saved(self):
        return Classifier.load(self._store / "_classifiers" / self.classifier)

    def decide_directly(self, labels, only_audited=False):
        """By id and all at once, as `masm decide` would. Returns the ids."""
        results = Location.of(self._store / "_uploads" / self.results / "results")
        log = DecisionLog(results)
        rows = [row for rows in with_inputs(results) for row in rows.to_pylist()]
        wanted = audited(log.read()) if only_audited else [row["record"] for row in rows]
        rows = [row for row in rows if row["id"] in labels and row["record"] in wanted]
        log.decide(
            [Decision(r["record"], r["id"], (labels[r["id"]],), r["text"]) for r in rows], "a"
        )
        return {row["id"] for row in rows}


def test_a_taken_name_is_a_question_and_a_replacement_inherits_nothing(server):
    manager, if_free = Manager(server, "劳动争议"), {"If-None-Match": "*"}
    with ThreadPoolExecutor(2) as threads:
        both = threads.map(
            lambda _: Manager(server, "劳动争议").manage("PUT", headers=if_free, examples=EXAMPLES),
            range(2),
        )
    assert sorted(map(refused, both)) == [(200, None), (412, "exists")]
    manager.upload(sheet(doubtful(2)), classifier=manager.classifier)
    manager.work(lambda _: A)
    ok(manager.manage("POST", "corrections", text=about(A, B), label="theirs"))
    assert manager.overview()["decisions"] == 3

    path = f"/v1/classifiers/{manager.classifier}/examples?filename=a.csv"
    content = f"text,label\n{about(A)},{A}\n{about(B)},{B}\n"
    assert refused(manager.call("PUT", path, content=content, headers=if_free)) == (412, "exists")
    ok(manager.manage("PUT", examples=EXAMPLES))
    overview = manager.overview()
    assert (overview["decisions"], overview["results"], overview["previous"]) == (0, [], None)
    assert ok(manager.manage("POST", "refit"))["classes"] == [A, B, C, D]


def test_a_refit_keeps_the_corpus_forgets_what_was_withdrawn_and_can_be_restored(server):
    manager = Manager(server, "desk")
    first = ok(manager.manage("PUT", examples=EXAMPLES, corpus=CORPUS))["version"]
    manager.upload(sheet(doubtful(1)), classifier="desk")
    card = manager.card()
    ok(manager.decide(card, "a slip", new_class=True))
    second = ok(manager.manage("POST", "refit"))
    assert "a slip" in second["classes"] and not second["held_back"]
    assert manager.saved().has_student and manager.saved().has_learned(card["text"])

    for _ in range(2):
        assert ok(manager.manage("POST", "restore", version=first))["version"] == first
    overview = manager.overview()
    assert [each["change"] for each in overview["versions"]] == ["restored", "refitted", "created"]
    assert refused(manager.manage("POST", "restore", version="other")) == (409, "changed")
    ok(manager.manage("POST", "restore", version=overview["previous"]))

    ok(manager.decide(card, A))
    assert ok(manager.manage("POST", "refit"))["classes"] == [A, B, C, D]
    ok(manager.call("DELETE", ""))
    assert not files_with(card["text"], server.results)
    ok(manager.manage("DELETE"))
    assert not Location.of(server.results / "_lineages").list_files()


def test_a_worse_refit_is_held_back_until_it_is_accepted(server):
    manager, records = Manager(server, "default"), list(clear(140))
    manager.upload(sheet(records))
    ok(manager.call("POST", "audit", json={"size": 30}))
    truth = {id: label for id, _, label in records}
    sample = manager.decide_directly(truth, only_audited=True)
    manager.decide_directly({id: B for id in truth.keys() - sample if truth[id] == A})

    refit = ok(manager.manage("POST", "refit"))
    comparison = refit["comparison"]
    assert refit["held_back"] and (refit["name"], refit["version"]) == ("default", fitted().version)
    assert comparison["judged_on"] == "audit" and comparison["after"] < comparison["before"] == 1
    assert {(c["before"], c["after"]) for c in comparison["changes"]} == {(A, B)}
    assert {c["text"] for c in comparison["changes"]} <= {text for _, text, _ in records}
    held = manager.overview()["held_back"]
    assert held["comparison"] == comparison and "worse" in held["sentences"][-1]

    accepted = ok(manager.manage("POST", "accept"))
    assert (accepted["name"], accepted["version"]) == ("default-corrected", held["version"])
    manager.classifier = accepted["name"]
    assert refused(manager.manage("POST", "accept")) == (409, "changed")
    ok(manager.manage("POST", "restore", version=manager.overview()["previous"]))
    assert manager.saved().version == fitted().version


def test_a_refit_without_its_corpus_is_held_back_and_can_be_discarded(server):
    manager = Manager(server, "default")
    assert ok(manager.manage("POST", "refit"))["held_back"]
    ok(manager.manage("DELETE", "held-back"))
    assert manager.overview()["held_back"] is None
    assert refused(manager.manage("POST", "classes", retire=D)) == (409, "slower")
    assert ok(manager.manage("POST", "classes", retire=D, force=True))["classes"] == [A, B, C]


def test_uploads_and_nightly_results_follow_a_change_of_classes_and_its_undoing(tmp_path):
    nightly = tmp_path / "nightly"
    with serving_lightly(fitted(), tmp_path / "store", review={"n": str(nightly)}) as server:
        manager = Manager(server, "desk")
        ok(manager.manage("PUT", examples=EXAMPLES))
        (tmp_path / "in.csv").write_text(sheet(clear(4)))
        BulkJob(tmp_path / "in.csv", nightly).run(manager.saved())
        manager.upload(sheet(clear(4)), classifier="desk")
        manager.decide_directly({"C-3": A})

        def labels():
            readers = manager, Clerk(server, "clerk-1", "n")
            return [[row["label"] for row in each.downloaded()] for each in readers]

        assert ok(manager.manage("POST", "classes", rename=A, to="rent"))["classes"][0] == "rent"
        renamed = [["rent", B, C, "rent"], ["rent", B, C, D]]
        assert labels() == renamed
        assert refused(manager.manage("POST", "classes", rename="rent", to=B)) == (409, "merge")
        assert manager.manage("POST", "classes", rename=C).status_code == 422
        ok(manager.manage("POST", "classes", rename="rent", to=B, merge=True))
        assert labels() == [[B, B, C, B], [B, B, C, D]]
        overview = manager.overview()
        counts = [(c["label"], c["examples"], c["decisions"]) for c in overview["class_details"]]
        assert counts == [(B, 8, 1), (C, 4, 0), (D, 4, 0)]
        assert ok(manager.call("GET", f"/v1/classifiers/desk/examples?label={B}"))["total"] == 8

        ok(manager.manage("POST", "restore", version=overview["previous"]))
        assert labels() == renamed
        assert DecisionLog(Location.of(nightly)).read().rules.renamed == {A: "rent"}
        assert ok(manager.manage("POST", "refit"))["classes"] == ["rent", B, C, D]


def test_a_keys_name_is_who_decides(tmp_path):
    (keys := tmp_path / "keys").write_text("# the office\n书记员 1 = first==\nclerk-2=second\n")
    with serving_lightly(fitted(), tmp_path / "store", key="api", keys_file=str(keys)) as server:

        def me(key):
            return server.http.get("/v1/me", headers={"Authorization": key})

        names = [me(f"Bearer {key}").json()["name"] for key in ("first==", "second", "api")]
        assert names == ["书记员 1", "clerk-2", None]
        assert refused(me("")) == (401, "no_key")
        assert refused(me("Bearer first－".encode())) == (401, "wrong_key")

        clerk = Clerk(server, "clerk-3")
        clerk.upload(sheet(doubtful(2)))
        assert ok(clerk.decide(clerk.card(), A))["decided_by"] == "clerk-3"
        clerk.http.headers["Authorization"] = "Bearer second"
        assert ok(clerk.decide(clerk.card(), A))["decided_by"] == "clerk-2"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("secret\n", "Line 1 .* must be NAME = KEY"),
        ("secret==\n", "Line 1 .* must be NAME = KEY"),
        ("a = b\nc = secret－\n", "Line 2 .* must be NAME = KEY"),
        ("a = secret\nb = secret\n", "repeats the key"),
        ("# nobody\n", "has no keys"),
    ],
)
def test_a_bad_keys_file_is_refused_without_quoting_a_key(tmp_path, content, cause):
    (tmp_path / "keys").write_text(content)
    with pytest.raises(MasmError, match=cause) as refusal:
        Settings(classifier="c", results="r", keys_file=str(tmp_path / "keys")).keys()
    assert "secret" not in str(refusal.value).replace(str(tmp_path), "")


def test_results_to_review_are_checked_before_ray_starts(tmp_path):
    for pairs, cause in (
        (["results"], "needs NAME=FOLDER"),
        (["a=x", "a=y"], "twice"),
        (["../a=x"], "cannot name results"),
        ([f"a={tmp_path}"], "not a folder of results"),
    ):
        options = [each for pair in pairs for each in ("--review", pair)]
        assert cause in masm("serve", "classifier", "--port", free_ports(1)[0], *options)

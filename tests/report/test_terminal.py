from evbench.report.terminal import print_result
from tests.report.results import make_run


def test_a_result_is_shown_with_all_that_qualifies_it(tmp_path, capsys):
    data = {
        "kind": "synthetic",
        "simulated": True,
        "source": "event_raw",
        "crop": "head",
        "caveats": ["Mind."],
    }
    result = make_run(tmp_path, "[red]\x1b[2Jnet", (21, 21), spec={"test": False}, data=data)
    print_result(result.model_copy(update={"omitted": {"auc": "no scores"}}))
    out = " ".join(capsys.readouterr().out.split())
    assert "[red] [2Jnet on tbr, nefer (synthetic); 42 validation samples of 2 subjects" in out
    assert "protocol: official; source: event_raw; crop: head" in out
    assert "accuracy 100.0 [91.6, 100.0]" in out
    assert all(note in out for note in ("Validation only", "simulated", "No auc: no scores.", "Mind."))

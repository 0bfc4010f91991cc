from evbench.report import leaderboard
from evbench.report.leaderboard import write_leaderboard
from tests.report.results import make_run


def test_unfinished_validation_and_damaged_runs_are_left_out(tmp_path, capsys):
    make_run(tmp_path, "finished")
    make_run(tmp_path, "validated", spec={"test": False})
    (make_run(tmp_path, "unfinished").folder / "result.json").unlink()
    (make_run(tmp_path, "damaged").folder / "predictions.csv").write_text("id,label,prediction\na,b,b\n")

    (path,) = write_leaderboard(tmp_path, tmp_path, ["md"])

    assert [line.split(" | ")[1] for line in path.read_text("utf-8").splitlines() if "| tbr" in line] == [
        "finished"
    ]
    assert "has 1 predictions, but its result counts 126" in capsys.readouterr().err


def test_a_slow_writer_does_not_hide_a_run_that_finished_meanwhile(tmp_path, monkeypatch):
    make_run(tmp_path, "first")
    write_boards = leaderboard.write_boards

    def overtaken(*arguments):
        monkeypatch.undo()
        make_run(tmp_path, "second")
        write_leaderboard(tmp_path, tmp_path, ["md"])
        return write_boards(*arguments)

    monkeypatch.setattr(leaderboard, "write_boards", overtaken)
    (path,) = write_leaderboard(tmp_path, tmp_path, ["md"])
    assert "| second |" in path.read_text("utf-8")

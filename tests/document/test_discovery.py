from rig.document.discovery import Candidate, find_files


def test_folders_are_searched_in_order_without_hidden_or_foreign_files(write, tmp_path, monkeypatch):
    wanted = ["a.rig", "b.JSON", "c.rigz", "0/d.json"]
    for name in [*wanted, "e.txt", "._b.json", ".git/f.json", "node_modules/g.json"]:
        write("", f"levels/{name}")
    (tmp_path / "levels/0/loop").symlink_to(tmp_path / "levels")
    monkeypatch.chdir(tmp_path)
    assert find_files(["levels"]) == [Candidate(f"levels/{name}", False) for name in wanted]


def test_a_named_file_comes_once_and_counts_as_named(write, tmp_path):
    path = str(write("", "a.json"))
    assert find_files([tmp_path, path, "-", "absent.txt"]) == [
        (path, True),
        ("-", True),
        ("absent.txt", True),
    ]

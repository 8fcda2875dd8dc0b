from rig.formats.reading import files_in


def test_folders_are_searched_in_order_without_hidden_or_foreign_files(write, tmp_path, monkeypatch):
    wanted = ["a.rig", "b.JSON", "c.rigz", "0/d.json"]
    for name in [*wanted, "e.txt", "._b.json", ".git/f.json", "node_modules/g.json"]:
        write("", f"levels/{name}")
    (tmp_path / "levels/0/loop").symlink_to(tmp_path / "levels")
    monkeypatch.chdir(tmp_path)
    assert list(files_in("levels")) == [f"levels/{name}" for name in wanted]

import shutil

from app.prune.setup import BY_HAND
from uavdetect.models.info import read_info
from uavdetect.training.run import Run


def test_a_cut_is_picked_from_the_sweeps_and_fine_tuned(user, flights, adapted, tmp_path):
    shutil.copytree(flights.root, tmp_path / "project")
    shutil.copytree(adapted, tmp_path / "project/runs/adapted")
    user.window.open_path(tmp_path / "project")
    page = user.page("Prune")
    view = page.view
    page.setup.goal.setCurrentText(BY_HAND)
    page.setup.advanced.editors["sparse_epochs"].setValue(8)
    user.click(page.buttons[page.start])
    assert "both the sparse epochs and the fine-tuning epochs" in page.banner.text.text()
    for name, value in {"tune_epochs": 1, "sparse_batch": 8, "tune_batch": 8, "val_pictures": 4}.items():
        page.setup.advanced.editors[name].setValue(value)
    user.click(page.buttons[page.start])
    user.wait(lambda: view.story.scales, 120)
    assert len(user.drawn(view.scales).getPlotItem().items) == 3
    user.click(page.buttons[page.cancel])
    user.wait(lambda: not page.is_pruning, 60)
    assert view.story.ended.outcome == "cancelled"

    user.click(page.buttons[page.resume])
    user.wait(lambda: not page.is_pruning, 200)
    assert view.story.ended.outcome == "waiting" and view.layers.isVisible() and not page.run.best_file.exists()

    user.click_in(view.by_ratio[0], 0.985)
    assert view.picked.ratio == 0.98
    user.click(page.buttons[page.tune])
    assert "would destroy the model" in page.banner.text.text() and not page.is_pruning
    user.click_in(view.by_ratio[2], 0)
    user.press("Alt+Right")
    assert 0 < view.picked.ratio <= 0.1
    if view.picked.ratio == view.story.chosen.ratio:  # by its timing, so its blocks have been swept
        user.press("Alt+Left")
    ratio = view.picked.ratio
    user.click(page.buttons[page.sweep])
    user.wait(lambda: not page.is_pruning, 100)
    assert len(user.drawn(view.by_blocks[0]).points) > 3 and {
        point.ratio for point in user.drawn(view.by_blocks[0]).points
    } == {ratio}
    user.click_in(view.by_blocks[1], 0.3)
    user.press("Ctrl+T")
    user.wait(lambda: not page.is_pruning, 200)
    assert view.story.ended.outcome == "finished" and view.table.isVisible() and view.table.topLevelItemCount() == 4
    assert (view.story.chosen.ratio, view.story.chosen.blocks) == (ratio, 0) and read_info(page.run.best_file).pruned

    assert len(Run.all_in(user.window.session.project.runs_folder)) == 1  # the Train page could not resume this one
    user.click(page.buttons[page.detect])
    assert user.window.show_page("Detect").models.path == page.run.best_file.resolve()


def test_the_open_projects_newest_run_is_offered(user, adapted, tmp_path):
    page = user.page("Prune")
    for name in ("first", "second"):
        user.page("Footage")
        shutil.copytree(adapted, tmp_path / name / "runs/today")
        user.window.open_path(tmp_path / name)
        user.page("Prune")
        assert page.setup.model.path == (tmp_path / name / "runs/today/best.safetensors").resolve()
    assert [page.setup.model.itemText(n) for n in (1, 2)] == ["today", "first/today"]

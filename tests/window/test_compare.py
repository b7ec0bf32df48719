import shutil

from PySide6.QtCore import QPointF

from uavdetect.models.info import read_info


def test_a_new_run_is_compared_with_the_starter_by_eye_and_by_score(user, unseen, adapted, tmp_path):
    shutil.copytree(unseen.root, tmp_path / "project")
    run = shutil.copytree(adapted, tmp_path / "project/runs/today")
    user.window.open_path(tmp_path / "project")
    page = user.page("Compare")
    watch, scores = page.watch, page.scores
    assert [each.currentText() for each in page.contenders.choices[:2]] == ["Starter model", "today"]
    user.wait(lambda: watch.analyses and all(each.complete for each in watch.analyses) and watch.labels, 120)
    user.wait(lambda: not watch.progress.isVisible() and watch.player.number == 0)
    left, right = watch.player.views[:2]
    user.zoom(right, QPointF(200, 200), 3)
    assert not left.is_fitted and left.to_picture(QPointF(50, 50)) == right.to_picture(QPointF(50, 50))
    assert left.image == right.image and len(watch.layers[1].labels) == 1

    watch.confidences[0].set(1)
    watch.confidences[1].set(0.05)
    user.wait(lambda: watch.spans.tolist() == [[0, 29]])
    user.press("Right", "Right")
    user.wait(lambda: watch.player.number == 2)
    user.press("N")
    user.wait(lambda: watch.player.number == 0)
    assert [bool(len(layer.opinions[0].boxes)) for layer in watch.layers[:2]] == [False, True]
    first = watch.analyses[0]
    user.press("Ctrl+M", "O")
    assert len(watch.layers[0].opinions) == 3 and not right.isVisible() and watch.analyses[0] is first
    user.press("Ctrl+Shift+M")

    user.press("Ctrl+Return")
    user.wait(lambda: scores.summary and not scores.job, 120)
    assert scores.isVisible() and "today catches" in scores.summary.verdicts[0] and "test split" in scores.summary.scope
    scores.fields.editors["false_alarms"].setValue(5000)
    user.wait(lambda: "Within 5000" in scores.summary.verdicts[0])
    scores.views.setCurrentIndex(1)
    errors, counts = scores.errors, scores.evaluation.models[1].pictures.confusion
    true, found = divmod(int(counts.argmax()), len(counts))
    user.click_in(errors.confusion, found, true)
    user.wait(lambda: len(errors.examples) == counts.max())
    user.click_in(errors.classes, 0.8, 0.01)
    user.wait(lambda: "starter, false alarms and misses of drone" in errors.title.text() and errors.examples)

    user.answer(tmp_path / "report.html")
    user.press("Ctrl+S")
    user.wait((tmp_path / "report.html").exists)
    user.wait_for_focus()
    user.press("Ctrl+T")
    user.wait(lambda: "Stored 0.01 in today" in page.banner.text.text())
    assert read_info(run / "best.safetensors").threshold == 0.01

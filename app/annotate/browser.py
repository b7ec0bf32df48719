"""Which pictures there are, which one is shown, and which clip it belongs to."""

from collections.abc import Generator
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.annotate.editor import Editor
from app.annotate.file_list import FileList, unread_marks
from app.annotate.track_commands import Place
from app.jobs import Job
from app.page import Page
from uavdetect.project.catalogue import Picture, first_picture, list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.sequences import Sequence, sequences
from uavdetect.project.survey import Mark, Status, survey

AHEAD = 2  # pictures that are decoded before they are asked for
# By picture name: its sequence and frame number, the sequence's pictures, and its place among them.
Places = dict[str, tuple[Sequence, int, list[Picture], int]]


class Browser(QObject):
    leaving = Signal()  # the picture on screen
    listed = Signal()
    foreign_labels_found = Signal(object)  # in this Path

    def __init__(self, page: Page, editor: Editor, files: FileList) -> None:
        super().__init__(page)
        self.page, self.editor, self.files = page, editor, files
        self.position = 0
        self.sequences: list[Sequence] = []
        self.places: Places = {}
        self.is_listing = False
        self._wanted_file: str | None = None
        self._job: Job | None = None
        files.chosen.connect(self.go_to)
        editor.jump_wanted.connect(self.go_to_picture)
        editor.store.marked.connect(files.set_marks)
        page.session.pictures_changed.connect(self.list_again)

    def reset(self) -> None:
        self.files.set_pictures([], {})
        self.editor.reset()
        self.sequences, self.places, self.position = [], {}, 0
        self._wanted_file = self.page.session.picture_file or None
        self.list_again()

    def list_again(self) -> None:
        if self._job:
            self._job.abandon()
        if project := self.page.session.project:
            self.is_listing = True
            self.editor.store.when_saved(lambda: self._start_listing(project))

    def place_of(self, picture: Picture) -> Place | None:
        found = self.places.get(picture.name)
        return found and found[:2]

    def go_to_file(self, path: Path) -> None:
        """Also before the project's pictures are listed."""
        self._wanted_file = (path.parent.resolve() / path.name).as_posix()

    def go_to_picture(self, picture: Picture) -> None:
        if self.is_listing:
            self._wanted_file = picture.file
        else:
            self.go_to(self._position_of(picture.file))

    def step(self, step: int) -> None:
        self.editor.when_ready(lambda: self.go_to(self.position + step, step), is_move=True)

    def go_to(self, position: int, direction: int = 1) -> None:
        pictures = self.files.pictures
        self.position = max(0, min(position, len(pictures) - 1))
        self.leaving.emit()
        if not pictures:
            self.editor.open(None)
            return
        onward = (self.position + direction * step for step in range(1, AHEAD + 1))
        self.editor.open(pictures[self.position], [pictures[n] for n in onward if 0 <= n < len(pictures)])
        self.files.highlight(self.position)
        self.page.session.picture_file = pictures[self.position].file

    def go_to_unfinished(self) -> None:
        count, unfinished = len(self.files.pictures), (Status.UNLABELLED, Status.PROPOSED)
        onward = ((self.position + step) % count for step in range(1, count + 1))
        self.go_to(next((n for n in onward if self.files.status(n) in unfinished), self.position))

    def survey_again(self, pictures: list[Picture]) -> None:
        self.files.expect_survey(pictures)
        Job(
            self,
            survey([each._replace(labelled=True) for each in pictures]),
            self._surveyed,
            self.page.banner.show_problem,
        )

    def _start_listing(self, project: Project) -> None:
        if project is self.page.session.project:
            if self._job:
                self._job.abandon()
            early = not self.files.pictures and not self._wanted_file
            self._job = Job(self, _listing(project, early), lambda event: event[0](self, *event[1:]), self._not_listed)

    def _not_listed(self, message: str) -> None:
        self.is_listing = False
        self.page.banner.show_problem(message)

    def _show_first(self, picture: Picture) -> None:
        if not self._wanted_file:
            self.files.set_pictures([picture], unread_marks([picture]))
            self.go_to(0)

    def _listed(self, pictures: list[Picture], marks: dict[str, Mark]) -> None:
        shown = self.files.pictures[self.position] if self.files.pictures else None
        self.files.set_pictures(pictures, marks)
        self.is_listing = False
        position = self._position_of(self._wanted_file or (shown and shown.file), self.position)
        self._wanted_file, current = None, self.editor.current
        if current and pictures and current.picture == pictures[position] and current.picture is shown:
            self.position = position  # loading it again would cut short a drag
            self.files.highlight(position)
            self.files.set_marks({current.picture.name: current.mark})
        else:
            self.go_to(position)
        self.listed.emit()

    def _placed(self, found: list[Sequence], places: Places) -> None:
        self.sequences, self.places = found, places
        self.listed.emit()

    def _surveyed(self, chunk: tuple[dict[str, Mark], list[str]]) -> None:
        self.files.set_surveyed(chunk[0])
        self.page.session.meet_classes(chunk[1])

    def _position_of(self, file: str | None, default: int = 0) -> int:
        pictures = self.files.pictures
        found = (n for n, picture in enumerate(pictures) if picture.file == file) if file else iter(())
        return next(found, max(0, min(default, len(pictures) - 1)))


def _listing(project: Project, early: bool) -> Generator[tuple, None, None]:
    """Yield methods of the browser, each with its arguments."""
    if early and (first := first_picture(project)):
        yield Browser._show_first, first
    pictures = list_pictures(project)
    yield Browser._listed, pictures, unread_marks(pictures)
    found = sequences(Clips(project), pictures)
    places: Places = {}
    for sequence in found:
        row = list(sequence.pictures.values())
        places.update(
            (each.name, (sequence, n, row, place)) for place, (n, each) in enumerate(sequence.pictures.items())
        )
    yield Browser._placed, found, places
    yield from ((Browser._surveyed, chunk) for chunk in survey(pictures))
    if pictures and not any(picture.labelled for picture in pictures):
        from uavdetect.exchange.source import collection_files

        if not any(sequence.clip for sequence in found) and collection_files(project.root):
            yield lambda browser, root: browser.foreign_labels_found.emit(root), project.root

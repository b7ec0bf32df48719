"""The one window: the pages in working order down the left, the menus, and opening things."""

import pkgutil
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QIcon
from PySide6.QtWidgets import QApplication, QFileDialog, QFrame, QMainWindow, QStackedWidget

from app import theme
from app.banner import Banner
from app.drops import LABEL_ENDINGS, MODEL_ENDINGS, footage_among
from app.help import HelpMenu
from app.jobs import Job, stop_all
from app.page import Page, add_action
from app.preferences import Preferences
from app.session import Session
from app.stay import Stay
from app.welcome import WelcomePage
from app.widgets import ProgressRow, column, holding, row, tool
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.files import resource
from uavdetect.names import is_picture, picture_names
from uavdetect.progress import Progress
from uavdetect.video.address import Address

if TYPE_CHECKING:
    from uavdetect.project.folder import Project

# The window shows before NumPy, OpenCV or any page is imported. A page is built when it is first shown.
PAGES = {
    "Footage": ("filmstrip", "app.footage.page:FootagePage"),
    "Annotate": ("vector-square-edit", "app.annotate.page:AnnotatePage"),
    "Review": ("view-grid-outline", "app.review.page:ReviewPage"),
    "Dataset": ("chart-scatter-plot", "app.dataset.page:DatasetPage"),
    "Train": ("chart-line", "app.train.page:TrainPage"),
    "Prune": ("content-cut", "app.prune.page:PrunePage"),
    "Detect": ("target", "app.detect.page:DetectPage"),
    "Compare": ("compare-horizontal", "app.compare.page:ComparePage"),
}
IDLE_MILLISECONDS = 50  # for the first paint
SHARED = (
    "This project is open in another window too. If both edit one picture, the first edit stands, and the other window "
    "says so."
)


class Window(QMainWindow):
    problem = Signal(str)  # from any thread

    def __init__(self) -> None:
        super().__init__()
        QApplication.setStyle("Fusion")
        self.setWindowTitle("UAV Detect")
        self.setWindowIcon(QIcon(str(resource("icon.svg"))))
        self.setAcceptDrops(True)
        self._preferences = Preferences()
        self._stay: Stay | None = None
        self.session = Session(self)
        self.session.project_wanted.connect(self._ask_project)
        self.session.page_wanted.connect(self.show_page)
        self.session.detection_wanted.connect(lambda model: self.show_page("Detect").use_model(model))
        self.session.picture_wanted.connect(lambda *where: self.show_page("Annotate").show_box(*where))
        self.session.import_wanted.connect(lambda source: self.exchange.import_from(source))
        self.banner, self.saving = Banner(), ProgressRow(None)
        self.problem.connect(self.banner.show_problem)
        self.saving.setContentsMargins(10, 6, 10, 0)
        self._top = column(self.banner, self.saving, spacing=0)
        self._pages: dict[str, Page] = {}
        self._stack = QStackedWidget()
        self._welcome = WelcomePage(self.session, self.open_path)
        self._welcome.list_recent(self._preferences.recent())
        self._stack.addWidget(self._welcome)
        self._build_menus()
        rail = QFrame()
        rail.setObjectName("rail")
        self.page_buttons = {name: tool(action) for name, action in self._page_actions.items()}
        for button in self.page_buttons.values():
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.setIconSize(QSize(24, 24))
        rail.setLayout(column(*self.page_buttons.values(), None, spacing=4, margin=6))
        self.setCentralWidget(holding(row(rail, (column(self._top, (self._stack, 1), spacing=0), 1), spacing=0)))

        theme.apply(self)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)
        self.resize(QSize(1440, 880).boundedTo(self.screen().availableSize() * 0.95))
        if geometry := self._preferences.value("geometry"):
            self.restoreGeometry(geometry)

    @cached_property
    def exchange(self) -> Any:
        from app.exchange import Exchange

        self._top.addWidget(exchange := Exchange(self.session, self.banner))
        return exchange

    def offer_shortcut(self) -> None:
        """At the first start only."""
        if not self._preferences.contains("offered-shortcut"):
            self._preferences.setValue("offered-shortcut", True)
            self._help.offer_shortcut(self._welcome.banner)

    def load_pages_soon(self) -> None:
        """Import them on another thread once the window is up, so that a first look at one does not wait for that."""
        modules = (pkgutil.resolve_name(place) for _, place in PAGES.values())
        QTimer.singleShot(
            IDLE_MILLISECONDS, self, lambda: self.isVisible() and Job(self, modules, bool, self.problem.emit)
        )

    def show_page(self, name: str) -> Any:
        if name not in self._pages:
            self._pages[name] = pkgutil.resolve_name(PAGES[name][1])(self.session)
            self._stack.addWidget(self._pages[name])
        page = self._pages[name]
        self._stack.setCurrentWidget(page)
        self._page_actions[name].setChecked(True)
        for action in self._page_menu.actions():
            self._page_menu.removeAction(action)
        self._page_menu.addActions(page.actions())
        self._page_menu.setTitle(f"&{name}")
        self._page_menu.menuAction().setVisible(True)
        return page

    def open_path(self, path: Path, class_file: Path | None = None, label_folder: Path | None = None) -> None:
        """Open a project, a picture in its folder, a model, a label file or a video."""
        from uavdetect.project.folder import Project, read_class_file

        self.banner.clear()
        try:
            if address := Address.parse(path):
                self.show_page("Detect").sources.offer([address], choose=True)
            elif path.suffix in MODEL_ENDINGS:
                self.show_page("Detect").use_model(path)
            elif path.suffix.lower() in LABEL_ENDINGS and not path.is_dir():
                self.exchange.import_from(path)
            elif path.is_dir() or (is_picture(path) and path.exists()):
                classes = read_class_file(class_file) if class_file else []
                self._open_project(Project.holding(path, label_folder), classes, None if path.is_dir() else path)
            else:
                self._open_videos([path])
        except USER_ERRORS as error:
            self.banner.show_problem(describe(error))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if videos := footage_among(paths, with_pictures=bool(self._watching_page())):
            self._open_videos(videos)
        elif paths:
            self.open_path(paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        if (self._stay and not self._stay.may_end(self)) or not all(page.may_close() for page in self._pages.values()):
            event.ignore()
            return
        if self._stay:
            self._stay.end(self._page_name())
        self._preferences.setValue("geometry", self.saveGeometry())
        self._preferences.sync()
        self.hide()
        stop_all()

    def _build_menus(self) -> None:
        self.menuBar().addMenu("&File").addActions(
            [
                add_action(self, "New project…", "Ctrl+N", partial(self._ask_project, True), "folder-plus-outline"),
                add_action(self, "Open a folder…", "Ctrl+U", partial(self._ask_project, False), "folder-open-outline"),
                add_action(self, "Open a file…", "Ctrl+O", self._ask_file, "file-outline"),
                add_action(self, "Import labels…", "Ctrl+Alt+I", lambda: self.exchange.ask_import(), "import"),
                add_action(self, "Export labels…", "Ctrl+Alt+E", lambda: self.exchange.ask_export(), "export"),
                add_action(self, "Quit", "Ctrl+Q", self.close),
            ]
        )
        self._page_actions: dict[str, QAction] = {}
        group = QActionGroup(self)
        for number, (name, (icon, _)) in enumerate(PAGES.items(), 1):
            action = add_action(self, name, f"Ctrl+{number}", partial(self.show_page, name), icon, checkable=True)
            self._page_actions[name] = group.addAction(action)
        self.menuBar().addMenu("&Go").addActions(group.actions())
        self._page_menu = self.menuBar().addMenu("")
        self._page_menu.menuAction().setVisible(False)
        self._help = HelpMenu(
            self, self.banner, lambda: {n: page for n, page in self._pages.items() if page.isVisible()}
        )
        self.menuBar().addMenu(self._help)

    def _follow_system_theme(self) -> None:
        theme.apply(self)

    def _open_videos(self, videos: list[Path]) -> None:
        first_look = self._stack.currentWidget() is self._welcome and len(videos) == 1
        self.show_page(self._watching_page() or "Footage").add_videos(videos)
        if first_look:
            self.show_page("Detect").add_videos(videos)

    def _watching_page(self) -> str | None:
        return name if (name := self._page_name()) in ("Detect", "Compare") else None

    def _open_project(self, project: "Project", classes: list[str], picture: Path | None = None) -> None:
        if not self._stay:
            self.session.store.problem.connect(self._show_store_problem)
            self.session.store.advanced.connect(self._show_saving)
        elif self._stay.may_end(self):
            self._stay.end(self._page_name())
        else:
            return
        self._stay = Stay(project.root, self.session, self._preferences)
        self.session.open(project, classes)
        self.setWindowTitle(f"{project.root.name} – UAV Detect")
        self._welcome.list_recent(self._preferences.recent())
        if self._stay.is_shared:
            self.banner.show_note(SHARED)
        if picture:
            self.show_page("Annotate").browser.go_to_file(picture)
        elif self._stay.first_page in PAGES:
            self.show_page(self._stay.first_page)
        else:
            self.show_page("Annotate" if any(picture_names(project.picture_folder)) else "Footage")

    def _page_name(self) -> str | None:
        return next((name for name, action in self._page_actions.items() if action.isChecked()), None)

    def _show_store_problem(self, message: str) -> None:
        page: Any = self._stack.currentWidget()
        page.banner.show_problem(message)

    def _show_saving(self, progress: Progress | None) -> None:
        self.saving.setVisible(progress is not None)
        if progress:
            self.saving.advance(progress)

    def _ask_project(self, new: bool) -> None:
        from uavdetect.project.folder import Project

        title = "Choose or make a folder for the new project" if new else "Open a project or a folder of pictures"
        if not (chosen := QFileDialog.getExistingDirectory(self, title)):
            return
        if not new:
            self.open_path(Path(chosen))
            return
        try:
            self._open_project(Project.create(Path(chosen)), [])
        except USER_ERRORS as error:
            self.banner.show_problem(describe(error))

    def _ask_file(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(self, "Open a picture, a video or a model")
        if chosen:
            self.open_path(Path(chosen))

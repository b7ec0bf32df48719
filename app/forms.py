"""Form fields made from a settings model, so that limits, titles and help are declared once."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QScrollArea,
    QSpinBox,
    QToolButton,
    QWidget,
)

from app.widgets import Part, column, holding

AUTOMATIC = "Automatic"
LARGEST = 2**31 - 1


class Fields:
    """One editor a field. A field that may be None shows "Automatic" for that."""

    def __init__(self, model: type[BaseModel], names: Iterable[str], none_text: str = AUTOMATIC) -> None:
        properties = model.model_json_schema(by_alias=False)["properties"]
        self._schemas = {name: properties[name] for name in names}
        self.editors = {name: _editor(schema, none_text) for name, schema in self._schemas.items()}

    def form(self) -> QFormLayout:
        layout = QFormLayout()
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, editor in self.editors.items():
            layout.addRow(self._schemas[name]["title"], editor)
        return layout

    def values(self) -> dict[str, Any]:
        return {name: _value(editor) for name, editor in self.editors.items()}


class FormPane(QScrollArea):
    """A column of settings that scrolls when it must."""

    def fill(self, *parts: Part) -> None:
        self.setWidget(holding(column(*parts, None, spacing=12)))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)


def folded(fields: Fields) -> tuple[QToolButton, QWidget]:
    """The form, hidden, and the button that shows it."""
    form, fold = holding(fields.form()), QToolButton()
    form.hide()
    fold.setObjectName("fold")
    fold.setText("Expert settings")
    fold.setCheckable(True)
    fold.setArrowType(Qt.ArrowType.RightArrow)
    fold.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    fold.toggled.connect(form.setVisible)
    fold.toggled.connect(lambda on: fold.setArrowType(Qt.ArrowType.DownArrow if on else Qt.ArrowType.RightArrow))
    return fold, form


def _editor(schema: dict[str, Any], none_text: str) -> QWidget:
    optional = "anyOf" in schema
    kind = schema["anyOf"][0] if optional else schema
    editor: QWidget
    if "enum" in kind:
        editor = QComboBox()
        editor.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        editor.setMinimumContentsLength(7)
        for choice in [None] * optional + kind["enum"]:
            editor.addItem(choice or none_text, choice)
        editor.setCurrentIndex(max(0, editor.findData(schema["default"])))
    elif kind["type"] == "boolean" and optional:
        editor = QComboBox()
        for text, choice in ((none_text, None), ("Yes", True), ("No", False)):
            editor.addItem(text, choice)
    elif kind["type"] == "boolean":
        editor = QCheckBox()
        editor.setChecked(schema["default"])
    else:
        editor = _spin_box(kind, schema["default"], none_text if optional else "")
    editor.setToolTip(schema["description"])
    return editor


def _spin_box(kind: dict[str, Any], default: float | None, none_text: str) -> QAbstractSpinBox:
    box: Any = QSpinBox() if kind["type"] == "integer" else QDoubleSpinBox()
    step = kind.get("multipleOf", 1)
    if kind["type"] == "number":
        fine = "exclusiveMinimum" in kind and kind.get("maximum", LARGEST) <= 1  # a learning rate
        box.setDecimals(6 if fine else 2)
        step = 1e-4 if fine else 0.05
    box.setSingleStep(step)
    # A spin box shows its special text at its minimum, so None gets a value just below the real range.
    lowest = kind["minimum"] - step * bool(none_text) if "minimum" in kind else kind["exclusiveMinimum"]
    box.setRange(lowest, kind.get("maximum", LARGEST))
    box.setSpecialValueText(none_text)
    box.setValue(lowest if default is None else default)
    box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    return box


def _value(editor: Any) -> Any:
    if isinstance(editor, QComboBox):
        return editor.currentData()
    if isinstance(editor, QCheckBox):
        return editor.isChecked()
    return None if editor.specialValueText() and editor.value() == editor.minimum() else editor.value()

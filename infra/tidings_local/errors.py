from tidings.core.parsing import FieldError, Invalid


class LocalError(Invalid):
    """The local stack cannot run. Like any `Invalid`, its text is shown to the user and says what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(FieldError("", message))

"""Answers that show themselves in words, also in a notebook."""


class Worded:
    def words(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.words()

    def _repr_html_(self) -> str:
        return preformatted(self.words())


def preformatted(text: str) -> str:
    import html

    return f"<pre>{html.escape(text)}</pre>"

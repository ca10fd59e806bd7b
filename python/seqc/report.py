"""What `Model.inspect` gives."""

import html
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Report:
    """A page that needs no other file. A notebook shows it inline."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        # In a frame of its own, its styles and scripts cannot reach the notebook's.
        return (
            f'<iframe title="Seq report" sandbox="allow-scripts allow-downloads" '
            f'srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )

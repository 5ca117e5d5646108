"""What the plots have in common."""

import io

from matplotlib.figure import Figure


def png_bytes(figure: Figure, dpi: int = 130) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi)
    return file.getvalue()

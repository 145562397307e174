"""Cards and reports from Jinja templates, with users' text kept as text."""

import base64
import io
import re
from typing import TYPE_CHECKING

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def markdown_text(value: object) -> str:
    """`value` on one line, with whatever Markdown or HTML would act on as character references."""
    active = r"[\\`*\[\]<>|&#!~$@]|:(?=//)|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is inert
    return re.sub(active, lambda mark: f"&#{ord(mark[0])};", " ".join(str(value).split()))


def png(figure: "Figure") -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return image.getvalue()


def data_uri(figure: "Figure") -> str:
    return "data:image/png;base64," + base64.b64encode(png(figure)).decode()


def render(package: str, template: str, **values: object) -> str:
    """Fill `<package>/templates/<template>`, which may extend the templates of `tsfoundry.hub`.

    HTML templates escape every value. Markdown ones pass users' text through the `text` filter.
    """
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("tsfoundry.hub")]),
        autoescape=template.endswith(".html.jinja"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=markdown_text, data_uri=data_uri)
    return environment.get_template(template).render(values)

from typing import TypeVar

from django.http import HttpRequest

from memoryportal.core.limits import Input, checked

Shape = TypeVar("Shape", bound=Input)


def filter_in(request: HttpRequest, shape: type[Shape]) -> Shape:
    """A form sends its empty fields too."""
    given = {name: request.GET.get(name, "").strip() for name in shape.model_fields}
    wanted: Shape = checked(shape, {name: value for name, value in given.items() if value})
    return wanted

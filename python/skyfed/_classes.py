"""Between a plug-in's class and its name, `module:Class`."""

import importlib
import importlib.util
import sys

from skyfed._core import InputError

# Those that no import would find, such as a class made in a function.
given: dict[str, type] = {}


def name_of(plugin: type) -> str:
    name = f"{plugin.__module__}:{plugin.__qualname__}"
    given.pop(name, None)
    if getattr(sys.modules.get(plugin.__module__), plugin.__qualname__, None) is not plugin:
        given[name] = plugin
    return name


def find(key: str, name: str, *bases: type) -> type:
    """Nothing but a subclass of one of `bases` is ever called."""
    found: object = given.get(name)
    if found is None:
        module_name, path = name.split(":", 1)
        if not all(part.isidentifier() for part in module_name.split(".")):
            raise InputError(key, f"{module_name!r} is no module's name", "leave out any folder")
        try:
            module = importlib.import_module(module_name)
        except ModuleNotFoundError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                raise
            remedy = "run from its folder, or add that to PYTHONPATH, and leave out .py"
            raise InputError(key, f"there is no module {module_name!r}", remedy) from None
        found = module
        for part in path.split("."):
            found = getattr(found, part, None)
        if found is None:
            raise InputError(key, f"{module_name} has no {path}", "correct the name")
    if not (isinstance(found, type) and issubclass(found, bases)):
        kinds = " or ".join(base.__name__ for base in bases)
        raise InputError(key, f"{name} is no subclass of {kinds}", "derive it from that")
    return found


def require(package: str, key: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise InputError(key, f"it needs {package}", f"pip install 'skyfed[{package}]'")

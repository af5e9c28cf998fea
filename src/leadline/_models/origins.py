"""Which library an object is from, told without importing the library."""


def comes_from(module: str, given: object, *names: str) -> bool:
    """Whether it is an instance of a class in this module or package, and, given `names`, of one so named."""
    return any(
        f"{kind.__module__}.".startswith(f"{module}.") and (not names or kind.__name__ in names)
        for kind in type(given).__mro__
    )

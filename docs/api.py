"""Print docs/api.md from the docstrings: `make api`."""

import inspect

import bagwise


def entry(name: str, found: object, level: str) -> str:
    assert callable(found)
    arguments = inspect.signature(found).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in arguments if each.name != "self"]
    call = f"{name}{inspect.Signature(bare)}"
    return f"{level} {name}\n\n```text\n{call}\n\n{inspect.getdoc(found)}\n```\n"


def page() -> str:
    parts = ["# API reference\n\n`make api` writes this page from the docstrings.\n"]
    parts.append(", ".join(f"[`{name}`](#{name.lower()})" for name in bagwise.__all__) + "\n")
    first_use: dict[object, str] = {}
    for name in bagwise.__all__:
        parts.append(entry(name, found := getattr(bagwise, name), "##"))
        for key, method in inspect.getmembers(found, inspect.isfunction):
            if key[0] == "_" or not method.__module__.startswith("bagwise") or not method.__doc__:
                continue
            owner = first_use.setdefault(method, name)
            same = f"`{key}` is as in [`{owner}`](#{owner.lower()}{key}).\n"
            parts.append(entry(f"{name}.{key}", method, "###") if owner == name else same)
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")

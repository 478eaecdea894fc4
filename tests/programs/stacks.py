"""Python functions between the interpreter's own frames."""


def inner(count):
    value = 1
    for i in range(count):
        value = (value * 31 + i) % 1000003
    return value


def outer():
    for _ in range(5000):
        inner(1000)


outer()

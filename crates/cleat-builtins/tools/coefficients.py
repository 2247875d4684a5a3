"""Prints opencl/include/coefficients.h: minimax polynomials, and constants split into pieces.

Needs mpmath. The build does not run this; its output is committed.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import mpmath as mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

mp.mp.prec = 300
Real = Any
Function = Callable[[Real], Real]
PRECISION = {"FLOAT": 24, "DOUBLE": 53}


@dataclass
class Fit:
    """A polynomial P near `target`, whose error counts `scale / size` times in the result."""

    name: str
    meaning: str
    target: Function
    scale: Function
    size: Function
    low: float
    high: float
    degrees: dict[str, int]


def rounded(value: Real, bits: int, mode: str = "n") -> Real:
    return mp.mpf(value, prec=bits, rounding=mode)


def minimax(points: list[tuple[Real, Real, Real]], degree: int) -> list[Real]:
    """Remez's exchange over a grid of (x, value, weight)."""
    powers, count = range(degree + 1), degree + 2
    reference = [(2 * i + 1) * len(points) // (2 * count) for i in range(count)]
    for _ in range(40):
        chosen = [points[i] for i in reference]
        rows = [[x**p for p in powers] + [(-1) ** i / w] for i, (x, _, w) in enumerate(chosen)]
        *found, level = mp.lu_solve(mp.matrix(rows), mp.matrix([value for _, value, _ in chosen]))
        errors = [w * (mp.polyval(found[::-1], x) - v) for x, v, w in points]
        if max(map(abs, errors)) < 1.01 * abs(level):
            break
        reference = alternating_peaks(errors, count)
    return found


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    peaks = [0]
    for i, error in enumerate(errors):
        if error * errors[peaks[-1]] < 0:
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def polynomial(fit: Fit, precision: str) -> str:
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    grid = [middle - radius * mp.cospi((i + 0.5) / 500) for i in range(500)]
    points = [(x, fit.target(x), abs(fit.scale(x) / fit.size(x))) for x in grid]
    degree = fit.degrees[precision]

    # The first term's rounding matters most, so the others are fitted again to make up for it.
    found = minimax(points, degree)
    first = rounded(found[0], PRECISION[precision])
    rest = [(x, (value - first) / x, abs(weight * x)) for x, value, weight in points]
    if fit.low >= 0:
        found = [first, *minimax(rest, degree - 1)]
    found = [rounded(c, PRECISION[precision]) for c in found]

    error = max(w * abs(mp.polyval(found[::-1], x) - value) for x, value, w in points)
    comment = (
        f"{fit.meaning}, on [{fit.low:g}, {fit.high:g}]; error 2^{float(mp.log(error, 2)):.1f}"
    )
    return array(fit.name, precision, found, comment)


def pieces(name: str, precision: str, value: Real, widths: list[int]) -> str:
    """Rounds down, so that every piece is positive and a product with it keeps a zero's sign."""
    found: list[Real] = []
    for width in widths:
        found.append(rounded(value - sum(found), width, "d"))
    return array(name, precision, found, f"Pieces of {', '.join(map(str, widths))} bits")


def array(name: str, precision: str, values: list[Real], comment: str) -> str:
    def literal(value: Real) -> str:
        digits, exponent = float(value).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' if precision == 'FLOAT' else ''}"

    return table(f"{precision.lower()} {name}_{precision}", list(map(literal, values)), comment)


def table(declaration: str, literals: list[str], comment: str) -> str:
    body = textwrap.indent(
        textwrap.fill(", ".join(literals) + ",", 96, break_on_hyphens=False), "    "
    )
    return f"// {comment}.\nTABLE {declaration}[] = {{\n{body}\n}};\n"


def fits() -> Iterator[Fit]:
    def both(single: int, double: int) -> dict[str, int]:
        return {"FLOAT": single, "DOUBLE": double}

    def one(_: Real) -> Real:
        return 1

    def same(x: Real) -> Real:
        return x

    def square(x: Real) -> Real:
        return x * x

    def exp_tail(x: Real) -> Real:
        return (mp.expm1(x) - x) / x**2

    def power_fit(name: str, base: int, limit: float, degrees: dict[str, int]) -> Fit:
        meaning = f"{base}^x = 1 + x P(x)"
        return Fit(
            name,
            meaning,
            lambda x: (base**x - 1) / x,
            same,
            lambda x: base**x,
            -limit,
            limit,
            degrees,
        )

    def odd_fit(name: str, f: Function, high: float, degrees: dict[str, int]) -> Fit:
        def ratio(z: Real) -> Real:
            return f(mp.sqrt(z)) / mp.sqrt(z)

        meaning = f"{name.lower()}(x) = x + x z P(z) with z = x^2"
        return Fit(name, meaning, lambda z: (ratio(z) - 1) / z, same, ratio, 0, high, degrees)

    def log_fit(name: str, degree: int) -> Fit:
        def tail(x: Real) -> Real:
            return (mp.log1p(x) - x) / x**2

        meaning = "log(1 + x) = x + x^2 P(x)"
        return Fit(name, meaning, tail, square, mp.log1p, -0.293, 0.415, {"FLOAT": degree})

    def atanh_tail(z: Real) -> Real:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    def log2_ratio(x: Real) -> Real:
        return mp.log(1 + x, 2) / x

    def cos_tail(z: Real) -> Real:
        return (mp.cos(mp.sqrt(z)) - 1) / z

    def erf_ratio(z: Real) -> Real:
        return mp.erf(mp.sqrt(z)) / mp.sqrt(z)

    def erfc_fit(high: int, degrees: dict[str, int]) -> Fit:
        def erfc(x: Real) -> Real:
            return mp.erfc(1 + x)

        meaning = "erf(1 + x) = 1 - 2^P(x)"
        return Fit("ERF_TAIL", meaning, lambda x: mp.log(erfc(x), 2), erfc, one, 0, high, degrees)

    def scaled_erfc(t: Real) -> Real:
        x = 3 * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)

    def inverse_gamma(x: Real) -> Real:
        return mp.rgamma(1 + x)

    meaning = "e^x = 1 + x + x^2 P(x)"
    yield Fit("EXP", meaning, exp_tail, square, mp.exp, -0.3467, 0.3467, both(4, 9))
    yield Fit("EXPM1", meaning, exp_tail, square, mp.expm1, -0.3467, 0.3467, both(5, 10))
    yield power_fit("EXP2", 2, 0.5, both(5, 10))
    yield power_fit("EXP10", 10, 0.1506, both(5, 11))
    yield power_fit("ROUGH_EXP2", 2, 0.5, {"FLOAT": 4})
    yield power_fit("POW_EXP2", 2, 0.5, {"DOUBLE": 5})
    yield odd_fit("SINH", mp.sinh, 1, both(2, 6))

    yield log_fit("LOG", 8)
    yield log_fit("ROUGH_LOG", 6)
    meaning = "2 atanh(x) = 2 x + x z P(z) with z = x^2"
    yield Fit("LOG", meaning, atanh_tail, same, lambda _: 2, 0, 0.0295, {"DOUBLE": 6})
    yield Fit(
        "POW_LOG",
        "2 atanh(x) = 2 x + 2/3 x z + x z^2 P(z) with z = x^2",
        lambda z: (atanh_tail(z) - mp.mpf(2) / 3) / z,
        square,
        lambda _: 2,
        0,
        0.0295,
        {"DOUBLE": 6},
    )
    meaning = "log2(1 + x) = x P(x)"
    yield Fit("POW_LOG2", meaning, log2_ratio, one, log2_ratio, -0.293, 0.415, {"DOUBLE": 11})

    yield odd_fit("SIN", mp.sin, 0.64, {"FLOAT": 2})
    yield odd_fit("SIN", mp.sin, 0.617, {"DOUBLE": 5})
    meaning = "cos(x) = 1 + z P(z) with z = x^2"
    yield Fit("COS", meaning, cos_tail, same, one, 0, 0.64, {"FLOAT": 3})
    yield Fit("COS", meaning, cos_tail, same, one, 0, 0.617, {"DOUBLE": 6})
    yield odd_fit("ASIN", mp.asin, 0.25, both(4, 11))
    yield odd_fit("ATAN", mp.atan, 1, both(7, 19))

    meaning = "erf(x) = x P(z) with z = x^2"
    yield Fit("ERF", meaning, erf_ratio, one, erf_ratio, 0, 1, both(6, 11))
    yield erfc_fit(3, {"FLOAT": 6})
    yield erfc_fit(5, {"DOUBLE": 16})
    meaning = "erfc(x) = e^(-x^2) P(t) / (1 + 2 x) with t = (x - 3) / (x + 3)"
    yield Fit("ERFC", meaning, scaled_erfc, one, scaled_erfc, -1, 0.572, {"FLOAT": 9})
    yield Fit("ERFC", meaning, scaled_erfc, one, scaled_erfc, -1, 0.807, {"DOUBLE": 22})
    yield Fit(
        "GAMMA",
        "1 / gamma(1 + x) = 1 + x P(x)",
        lambda x: (inverse_gamma(x) - 1) / x,
        same,
        inverse_gamma,
        -0.5,
        0.5,
        {"DOUBLE": 15},
    )


def sections() -> Iterator[str]:
    yield "// Written by tools/coefficients.py. Polynomials start with their constant term.\n"
    yield "#define TABLE __attribute__((unused)) static constant\n"
    for fit in fits():
        for precision in fit.degrees:
            yield polynomial(fit, precision)

    for name, value in [("LN2", mp.ln2), ("LOG10_2", mp.log10(2))]:
        yield pieces(name, "FLOAT", value, [15, 24])
        yield pieces(name, "DOUBLE", value, [41, 53])
    for precision, bits in PRECISION.items():
        yield pieces("LOG10_E", precision, mp.log10(mp.e), [bits] * 2)
        yield pieces("HALF_PI", precision, mp.pi / 2, [bits] * 3)
    yield pieces("SHORT_HALF_PI", "DOUBLE", mp.pi / 2, [30, 30, 30, 53])

    with mp.workprec(1400):
        words = [f"{int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64:#018x}" for i in range(21)]
    yield table("ulong TWO_OVER_PI", words, "The bits of 2/pi, after one word for its integer part")


if __name__ == "__main__":
    print("\n".join(sections()), end="")

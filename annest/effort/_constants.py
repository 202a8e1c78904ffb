"""Boehm's published constants: COCOMO 81 (1981) and post-architecture COCOMO II (2000).

Each row holds a driver's value from very low to extra high; ``_`` marks a rating that is not
defined for it. Effort is in person-months of 152 hours.
"""

_ = float("nan")

LEVELS = ("very low", "low", "nominal", "high", "very high", "extra high")
NOMINAL = LEVELS.index("nominal")

MODES = ("organic", "semidetached", "embedded")
# By mode: effort = coefficient * KLOC ** exponent, and months = 2.5 * effort ** schedule exponent.
COEFFICIENTS_81 = {"basic": (2.4, 3.0, 3.6), "intermediate": (3.2, 3.0, 2.8)}
EXPONENTS = (1.05, 1.12, 1.20)
SCHEDULE_COEFFICIENT = 2.5
SCHEDULE_EXPONENTS = (0.38, 0.35, 0.32)

MULTIPLIERS_81 = {
    "rely": (0.75, 0.88, 1.00, 1.15, 1.40, _),
    "data": (_, 0.94, 1.00, 1.08, 1.16, _),
    "cplx": (0.70, 0.85, 1.00, 1.15, 1.30, 1.65),
    "time": (_, _, 1.00, 1.11, 1.30, 1.66),
    "stor": (_, _, 1.00, 1.06, 1.21, 1.56),
    "virt": (_, 0.87, 1.00, 1.15, 1.30, _),
    "turn": (_, 0.87, 1.00, 1.07, 1.15, _),
    "acap": (1.46, 1.19, 1.00, 0.86, 0.71, _),
    "aexp": (1.29, 1.13, 1.00, 0.91, 0.82, _),
    "pcap": (1.42, 1.17, 1.00, 0.86, 0.70, _),
    "vexp": (1.21, 1.10, 1.00, 0.90, _, _),
    "lexp": (1.14, 1.07, 1.00, 0.95, _, _),
    "modp": (1.24, 1.10, 1.00, 0.91, 0.82, _),
    "tool": (1.24, 1.10, 1.00, 0.91, 0.83, _),
    "sced": (1.23, 1.08, 1.00, 1.04, 1.10, _),
}

# effort = coefficient * KLOC ** (exponent + sum of scale factors / 100) * product of multipliers
COEFFICIENT_II = 2.94
EXPONENT_II = 0.91

SCALE_FACTORS_II = {
    "prec": (6.20, 4.96, 3.72, 2.48, 1.24, 0.00),
    "flex": (5.07, 4.05, 3.04, 2.03, 1.01, 0.00),
    "resl": (7.07, 5.65, 4.24, 2.83, 1.41, 0.00),
    "team": (5.48, 4.38, 3.29, 2.19, 1.10, 0.00),  # A much-copied table misprints 1.10 as 1.01.
    "pmat": (7.80, 6.24, 4.68, 3.12, 1.56, 0.00),
}

MULTIPLIERS_II = {
    "rely": (0.82, 0.92, 1.00, 1.10, 1.26, _),
    "data": (_, 0.90, 1.00, 1.14, 1.28, _),
    "cplx": (0.73, 0.87, 1.00, 1.17, 1.34, 1.74),
    "ruse": (_, 0.95, 1.00, 1.07, 1.15, 1.24),
    "docu": (0.81, 0.91, 1.00, 1.11, 1.23, _),
    "time": (_, _, 1.00, 1.11, 1.29, 1.63),
    "stor": (_, _, 1.00, 1.05, 1.17, 1.46),
    "pvol": (_, 0.87, 1.00, 1.15, 1.30, _),
    "acap": (1.42, 1.19, 1.00, 0.85, 0.71, _),
    "pcap": (1.34, 1.15, 1.00, 0.88, 0.76, _),
    "pcon": (1.29, 1.12, 1.00, 0.90, 0.81, _),
    "apex": (1.22, 1.10, 1.00, 0.88, 0.81, _),
    "plex": (1.19, 1.09, 1.00, 0.91, 0.85, _),
    "ltex": (1.20, 1.09, 1.00, 0.91, 0.84, _),
    "tool": (1.17, 1.09, 1.00, 0.90, 0.78, _),
    "site": (1.22, 1.09, 1.00, 0.93, 0.86, 0.80),
    "sced": (1.43, 1.14, 1.00, 1.00, 1.00, _),
}
OTHER_NAMES_II = {"apex": "aexp", "plex": "pexp"}

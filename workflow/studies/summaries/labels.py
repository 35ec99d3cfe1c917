"""A label in a table or a figure. It is LaTeX if it has a command or a formula, or else text."""

import re

# Pandoc's rule for a formula, so that "$5 to $10" is none.
IS_LATEX = re.compile(r"\\[A-Za-z%&#_$]|\$(?=\S)[^$]*\S\$(?!\d)")
GREEK = (
    "α alpha β beta γ gamma δ delta ε varepsilon ϵ epsilon ζ zeta η eta θ theta κ kappa λ lambda "
    "μ mu ν nu ξ xi π pi ρ rho σ sigma τ tau φ phi χ chi ψ psi ω omega Γ Gamma Δ Delta Θ Theta "
    "Λ Lambda Π Pi Σ Sigma Φ Phi Ω Omega "
)
SIGNS = "∝ propto ± pm × times ≤ leq ≥ geq ∞ infty ℓ ell † dagger"
COMMANDS = dict(re.findall(r"(\S) (\w+)", GREEK + SIGNS))
SYMBOLS = {command: symbol for symbol, command in COMMANDS.items()}
ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: f"${character}$" for character in "<>|"},
        **{symbol: f"$\\{command}$" for symbol, command in COMMANDS.items()},
        "\\": r"\textbackslash{}",
        "^": r"\^{}",
        "~": r"\~{}",
        "½": r"$\frac{1}{2}$",
    }
)


def as_tex(label: str) -> str:
    if not IS_LATEX.search(label):
        return label.translate(ESCAPES)
    label = re.sub(r"(?<!\\)[%&#]", r"\\\g<0>", label)  # bare, they could only break the table
    return label.translate({ord(sign): rf"\ensuremath{{\{own}}}" for sign, own in COMMANDS.items()})


def as_plain(label: str) -> str:
    """For Markdown and figures: symbols in place of their commands, and no other markup."""
    if not IS_LATEX.search(label):
        return label
    text = re.sub(r"\\(cite[a-z]*|footnote|ref)(\[[^]]*\])?\{[^}]*\}", "", label)
    text = re.sub(r"\\([A-Za-z]+)", lambda command: SYMBOLS.get(command[1], ""), text)
    text = re.sub(r"(?<!\\)[{}$]", "", text)
    text = re.sub(r"~|\\[ ,;]", " ", text)
    return " ".join(text.replace("\\", "").split())

"""Redacts API keys, passwords and card numbers."""

import re

REDACTED = "[redacted]"

_SHAPED_SECRET = re.compile(
    r"""
    -----BEGIN[ A-Z]{0,30}PRIVATE\ KEY[ A-Z]{0,10}-----[\s\S]*?(?:-----END[ A-Z]{0,60}-----|\Z)
    |(?<![\w-])(?:
        [sr]k[-_](?=[\w-]{0,200}[\dA-Z])[\w-]{16,}
        |(?:gh[pousr]|github_pat|glpat|hf|npm|pypi|whsec|gsk|xai|shpat)[-_](?=[\w-]{0,200}\d)[\w-]{20,}
        |gh[pousr]_\w{30,}|xox[abeprs]-[\w-]{10,}|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}
        |SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}
    )
    |(?<=Bearer\ )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*
    |(?<![\d-])\d{3}-\d{2}-\d{4}(?![\d-])(?<=\d)(?P<national_id>)
    |data:[\w/+.-]{1,60};base64,[\w+/=]{40,}
    """,
    re.VERBOSE | re.ASCII,
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,100}:)[^\s/]{1,200}(@)")
_NAMED_SECRET = re.compile(
    r"""
    (?<![a-z])(?P<name>pass(?:word|wd|phrase|code|wort)|pwd?|pin(?:\ (?:code|number))?|cv[vc]2?
        |security\ code|(?:api|secret|access|private|licen[cs]e|recovery)[ _-]?key|secret|token)
    (?![a-z'’])["']?
    (?:(?P<sign>\ ?[:=]\ {0,3})
        |(?:\ [^\s.!?,;]{1,40}){0,6}?\ (?P<verb>is|was|to|ist)(?:\ now|\ still)?:?\ {1,3}
        |['’]s\ |\ )
    (?P<value>"[^"\n]{1,200}"|'[^'\n]{1,200}'|“[^”\n]{1,200}”|\S{3,200})
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What people say about a password without giving it.
_DESCRIPTION = re.compile(
    r"(?:the|not|too|very|now|still|being|been|going|also|just|only|always|never|wrong|weak|strong"
    r"|long|short|safe|secure|correct|incorrect|invalid|valid|reset|set|hard|easy|fine|good|bad"
    r"|old|new|same|different|that|this|what|something|you|your|for|about|under|able|lost|empty"
    r"|broken|gone|stolen|unknown|important|necessary|mandatory|optional|none|null|true|false|str|string|\w+(?:ed|ing|ly))",
    re.IGNORECASE,
)
_CARD = re.compile(r"(?<![\w.+-])[2-6]\d{3}(?:[ -]?\d){9,15}(?![\w])")
_SOCIAL_SECURITY = re.compile(r"\bssn\b|social security", re.IGNORECASE)
_PHRASE_END = re.compile(r"[.,;!?\n]|$")


def redact(text: str) -> str:
    says_national_id = bool(_SOCIAL_SECURITY.search(text))
    text = _SHAPED_SECRET.sub(
        lambda match: REDACTED if match["national_id"] is None or says_national_id else match[0],
        text,
    )
    text = _URL_PASSWORD.sub(rf"\1{REDACTED}\2", text)
    text = _CARD.sub(_redact_card, text)
    pieces, position = [], 0
    while match := _NAMED_SECRET.search(text, position):
        end = _secret_end(match)
        kept_to = match.end("name") if end is None else match.start("value")
        pieces += [text[position:kept_to], "" if end is None else REDACTED]
        position = end or kept_to
    return "".join([*pieces, text[position:]])


def _secret_end(match: re.Match[str]) -> int | None:
    """Where the value ends, if it is a secret and not a word about one."""
    name, value = match["name"].lower(), match["value"].rstrip(".,;?)")
    end = match.start("value") + len(value)
    if not value or value.startswith(REDACTED):
        return None
    if name.startswith(("pin", "cv", "security")):
        return end if value.strip("\"'!").isdigit() else None
    is_odd = not value.rstrip("!").replace("-", "").isalpha() or value[1:] != value[1:].lower()
    if not name.startswith(("pass", "pw")):
        is_code = len(value) >= 8 and is_odd and sum(map(str.isalpha, value)) >= 2
        return end if is_code and (match["sign"] or any(map(str.isdigit, value))) else None
    if is_odd:
        return end if match["sign"] or match["verb"] or any(map(str.isdigit, value)) else None
    describes = name != "passphrase" and _DESCRIPTION.fullmatch(value.rstrip("!"))
    if describes or not (match["sign"] or match["verb"]):
        return None
    rest = _PHRASE_END.search(match.string, end)
    stop = rest.start() if rest else end
    if name == "passphrase":
        return stop
    # In "the password reset is broken", the word after "is" is not about the password.
    between = match.string[match.end("name") : match.start("verb")].split() if match["verb"] else []
    if between and between[0].lower() not in ("for", "to", "on", "at", "of"):
        return None
    direct = match["sign"] or match["verb"].lower() != "to"
    return end if direct or stop == end else None


def _redact_card(match: re.Match[str]) -> str:
    """An expiry date or a code may follow the number, so shorter readings count too."""
    number = match[0]
    for end in (len(number), *(gap.start() for gap in re.finditer("[ -]", number))):
        digits = [int(digit) for digit in reversed(number[:end]) if digit.isdigit()]
        checksum = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
        if len(digits) >= 13 and checksum % 10 == 0:
            return REDACTED + number[end:]
    return number

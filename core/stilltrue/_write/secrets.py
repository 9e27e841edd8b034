"""Redacts keys, passwords and card numbers. Time is linear: no pattern reads far and then fails."""

import re
from collections.abc import Iterator

import redact_secret

from stilltrue._text.sentences import Span, joined_spans
from stilltrue._text.words import STOPWORDS
from stilltrue._write.labelled_secrets import is_random, is_stand_in, labelled_spans

REDACTED = "[redacted]"

# The rule set knows vendors' formats. These rules of its take talk for secrets, so ours stand in.
_TOO_EAGER = ("generic-token", "bearer-token", "connection-string", "private-key")
# It reads overlapping windows, which keeps its time linear and its findings under its limit.
_WINDOW, _OVERLAP = 32_000, 4_000

# A key that was cut short or mistyped fits no vendor's format, and is still most of a key.
_PREFIXED = re.compile(
    r"""(?<![\w-])(?:
        (?:[sr]k|gh[pousr]|github_pat|glpat|hf|npm|pypi|whsec|gsk|xai|shpat)[-_][\w-]{16,}+
        |(?:AIza|ya29\.|AGE-SECRET-KEY-)[\w-]{30,}+|SG\.[\w-]{16,}+\.[\w-]{16,}+
    )""",
    re.VERBOSE | re.ASCII,
)
_SHAPED = re.compile(
    r"""-----BEGIN[ A-Z]{0,30}PRIVATE\ KEY[ A-Z]{0,10}-----(?!\ [a-z]+\ )
        (?:(?:[^-]|-(?!----))*+-----END[ A-Z]{0,60}-----|(?:(?:\s|\\n)*+[\w+/=]{16,}+)++)
    |(?<![\w-])(?:xox[abeprs]-\d[\w-]{9,}+|(?:AKIA|ASIA)[0-9A-Z]{16}\b
        |eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+)
    |data:[\w/+.-]{1,60};base64,[\w+/=]{40,}+""",
    re.VERBOSE | re.ASCII,
)
_ARGUMENTS = r"(?:[^\n|;]|(?<=\\)\n){0,300}?"
_ARGUMENT = r"""(?:"([^"\n]{1,200}+)"|'([^'\n]{1,200}+)'|(?!-)([^\s"'`]{1,200}+))"""
# The secret is the last group that matched.
_PLACED = re.compile(
    rf"""://[^\s:/@]{{0,100}}+:(?!\d{{1,5}}[/?\#,]|/)([^\s/"]{{1,200}}|[^\s"@]{{1,100}}+)@
    |(?:\bauth\ ?=\ ?|BasicAuth)\(["'][^"'\n]{{1,100}}+["'],\ ?["']([^"'\n]{{1,200}}+)
    |\b(?i:creds|credentials|login)(?:\ are|\ is|:)\ [\w.@-]{{1,60}}+(?::|\ /\ )
        (?=\S{{0,40}}\d)(\S{{5,200}}[^\s.,])
    |hooks\.slack\.com/\w{{1,20}}/[A-Z\d/]{{1,40}}/(\w{{16,}}+)
    |discord(?:app)?\.com/api/webhooks/\d{{1,30}}/([\w-]{{16,}}+)
    |(?i:authorization[\\"'`*\]]{{0,3}}\ ?[:=,]\ {{0,3}}[\\"'`]{{0,2}}
        (?:basic|bearer|token|bot|api-?key)\ )(?![a-z]+\b(?![.~+/=-]))([\w.~+/-]{{6,}}+=*+)
    |(?i:bearer)\ (?=[\w.~+/-]{{0,200}}\d)([\w.~+/-]{{16,}}+=*+)
    |(?i:cookie)[\\"']{{0,2}}:\ ?[\\"']{{0,2}}
        ((?:[\w.-]{{1,60}}+=[^\s;"'\\]*+;\ ?){{0,20}}[\w.-]{{1,60}}+=[^\s;"'\\]{{8,}}+)
    |\b(?:curl|http)\ {_ARGUMENTS}(?<=\s)(?:-[a-zA-Z]{{0,4}}[uU]|-a|--(?:proxy-)?user|--auth)
        [ =]?(?:["'][^\s:"']{{0,100}}+:([^"'\n]{{1,200}}+)|[^\s:"']{{0,100}}+:([^\s"'`]{{1,200}}+))
    |\b(?:mysql\w{{0,6}}|mariadb)(?=\ ){_ARGUMENTS}\ -p(?!\d{{2,5}}:\d){_ARGUMENT}
    |\bsshpass\ -p\ ?{_ARGUMENT}
    |\b(?:(?:docker|podman|az|oc|registry)\ login|mongo(?:sh|dump|restore)?(?=\ -|\ mongodb))
        {_ARGUMENTS}\ -p\ (?!\d{{2,5}}:\d){_ARGUMENT}
    |\bredis-cli{_ARGUMENTS}\ -a\ {_ARGUMENT}
    |\b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub)(?=\ ){_ARGUMENTS}\ -P\ {_ARGUMENT}
    |\ -pass(?:in|out)?\ pass:{_ARGUMENT}""",
    re.VERBOSE | re.ASCII,
)
_SOCIAL_SECURITY = re.compile(r"\bssn\b|social security", re.IGNORECASE)
_NATIONAL_ID = re.compile(r"(?<![\d-])\d{3}-\d{2}-\d{4}(?![\d-])")

_LONG_NUMBER = re.compile(r"(?<![\w.+/#-])[2-6]\d{3}(?:[ -]?\d){9,15}(?!\w)", re.ASCII)
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14,17}"
)
# One number in ten passes a card's checksum, and every IMEI does.
_ANOTHER_NUMBER = re.compile(
    r"(?:(?:\b|_)(?:order|imei(?:sv)?|tracking|parcel|shipment|invoice|receipt|serial|ticket|ref"
    r"|reference|booking|confirmation|transaction|policy|member(?:ship)?|customer|case|claim|isbn"
    r"|ean|barcode|id|(?:library|loyalty|sim) card|pedido|factura|fatura|encomenda|commande|facture"
    r"|suivi|bestell\w*|rechnung\w*|sendung\w*)|订单|訂單|单号|注文|追跡)"
    r"(?:[\W_]|number|num|no|nr|id|code|is|was|es|est|ist|lautet|[é号號是为は番编码]){0,12}$"
    r"|(?-i:\b[A-Z]{2}\d\d(?: \w{4}){0,4} $)",
    re.IGNORECASE,
)


def redact(text: str) -> str:
    finders = (_vendors_keys, _shaped, _placed, labelled_spans, _cards)
    pieces, position = [], 0
    for start, end in joined_spans([span for find in finders for span in find(text)]):
        pieces += [text[position:start], REDACTED]
        position = end
    return "".join([*pieces, text[position:]])


def _vendors_keys(text: str) -> Iterator[Span]:
    readable = text.encode(errors="replace").decode()  # a lone surrogate becomes one "?"
    for start in range(0, len(text), _WINDOW):
        for found in redact_secret.scan(readable[start : start + _WINDOW + _OVERLAP]):
            if found.detector not in _TOO_EAGER and found.action != "warn":
                yield start + found.start, start + found.end


def _shaped(text: str) -> Iterator[Span]:
    yield from (match.span() for match in _SHAPED.finditer(text))
    yield from (match.span() for match in _PREFIXED.finditer(text) if is_random(match[0], 12))
    if _SOCIAL_SECURITY.search(text):
        yield from (match.span() for match in _NATIONAL_ID.finditer(text))


def _placed(text: str) -> Iterator[Span]:
    """What stands where a URL, a header or a command takes a password."""
    for match in _PLACED.finditer(text):
        group = match.lastindex or 0
        if not is_stand_in(match[group]) and match[group] not in STOPWORDS:
            yield match.span(group)


def _cards(text: str) -> Iterator[Span]:
    for match in _LONG_NUMBER.finditer(text):
        number, start = match[0], match.start()
        # An expiry date or a code may follow the number, so shorter readings count too.
        ends = (len(number), *(gap.start() for gap in re.finditer("[ -]", number)))
        end = next((end for end in ends if _is_card(re.sub("[ -]", "", number[:end]))), None)
        if end and not _ANOTHER_NUMBER.search(text[max(0, start - 50) : start]):
            yield start, start + end


def _is_card(number: str) -> bool:
    if not _ISSUED.fullmatch(number):
        return False
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0

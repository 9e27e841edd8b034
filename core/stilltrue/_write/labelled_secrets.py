"""Finds a secret by the label beside it: a key in a file, a variable, a flag, or words in a chat.

People talk about passwords far more often than they give one. So the weaker the label and its tie
to the value, the more the value must look like a secret. Every label looks a bounded way around it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stilltrue._text.sentences import Span
from stilltrue._text.words import STOPWORDS, word_set, words

_LABEL = re.compile(
    r"""(?:(?P<phrase>pass[ _-]?phrase|(?:seed|recovery)[ _-]phrase)
    |(?P<password>pass(?:word|wd|wort|code)|(?:require|store|key|db|pg)pass|identified\ by|kennwort
        |contrase[ñn]a|mot\ de\ passe|palavra[ -]passe|wachtwoord|пароль|密[码碼]|口令|パスワード
        |비밀번호)
    |(?P<secret>(?:api|secret|access|private|account|licen[cs]e|recovery|encryption|signing|master)
        [ _-]?key|secret|密[钥鑰]|apiキー|api-schlüssel|cl[ée]\ (?:d['’])?api)
    |(?P<token>token|令牌|トークン)
    |(?P<pin>geheimzahl|暗証番号|security\ code)
    |(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))
        (?:(?P<short_password>senha|pwd?|mdp)|(?P<loose>pass|clave)
        |(?P<short_pin>pin(?:[ _-]?(?:code|number))?|nip|cv[vc]2?)
        |(?P<key>key|auth|sig|signature|credentials?|session_?id))
    )(?:[_-]?(?:\d\d?|prod|production|dev|staging|test|live|base|confirmation|value))?
    (?![a-z]|[_-][a-z])""",
    re.VERBOSE | re.IGNORECASE,
)
_FOR = (
    r"for|to|on|at|of|de|del|du|des|da|do|para|pour|für|fürs|vom|von|zum|di|per|voor|van|от|для"
    r"|actual|atual|actuel"
)
_TIE = re.compile(
    rf"""(?P<sign>
        \\?["']?,?\s{{1,40}}\\?["']?value\\?["']?\ ?[:=]\ ?  # a name and a value, as two fields
        |:\ ?(?:str|string|&str)\ ?=\ ?
        |(?:\ \((?!str|opt)[^()\n]{{1,30}}\))?[\\"'`*_\]]{{0,4}}[ \t\u00a0\u202f]{{0,20}}
            (?:=>|:=|[:：＝]|=(?!=))(?:\*\*|__)?[ \t\u00a0\u3000]{{0,20}}
    )(?P<below>(?<!=)\r?\n[ \t]{{0,20}})?
    |(?P<element>>)(?=[^<>\s]{{1,200}}</)
    |(?P<beside>["'],\ ?(?=["'])|\*{{0,2}}\ {{0,20}}\|\ {{0,20}}|\ [-–—]\ )
    |(?:\ (?:{_FOR})(?:\ [^\s!?,;:]{{1,40}}+(?<!\.)){{1,5}}?)?
        (?:(?P<verb>(?:['’]s|\ is|\ was|\ has)(?:\ been)?\ (?:changed|reset|set)\ to
            |['’]s|,?\ c['’]est|\ (?:is|was|es|era|est|était|ist|war|lautet|é|è|это))
            (?:\ (?:now|still|just|ahora|agora|maintenant|jetzt))?(?:\ ?:)?\s{{1,3}}
        |(?P<colon>\ ?:\ {{1,3}}))
    |\ ?(?P<unspaced>[就还還]?[是为為]|(?:[改设設换換][成为為]了?)|[はをが는은]、?)[:：]?\ ?
    |(?:\ (?:{_FOR})(?:\ [^\s!?,;:]{{1,40}}+){{1,4}}?)?\ (?P<to>to|a|en|auf|zu|para)[ ]
    |[ \t]{{1,3}}|(?<![\x00-\x7f])""",
    re.VERBOSE | re.IGNORECASE,
)
_VALUE = re.compile(
    r"""\\"(?P<escaped>[^"\\\n]{1,500}+)\\"|"(?P<double>(?:[^"\\\n]|\\.){0,500}+)"
    |'(?P<single>[^'\n]{0,500}+)'|`(?P<code>[^`\n]{1,500}+)`|\*\*(?P<bold>[^*\s]{1,200}+)\*\*
    |[“„«「]\ ?(?P<curly>[^“”«»「」\n]{1,200}?)\ ?[”“»」]
    |["']?(?P<bare>[^\s"`\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]{1,200}+)""",
    re.VERBOSE,
)
_REST_OF_VALUE = re.compile(r"[\w+/=.~-]*+", re.ASCII)
_NEXT_FIELD = re.compile(r"[;&,](?=[A-Za-z][\w ]{0,30}=)|</|\\n|'[,;)}\]]|\)\]")
_CLAUSE_END = re.compile(
    r"[.,;!?)\n\r。，、！]|\Z| [-–—(#]"
    r"| (?:and|but|so|if|btw|lol|please|pls|now|for|y|pero|et|mais|und|aber|e|mas)\b"
)
_LINE_END = re.compile(r"[ \t|]{0,20}(?:[\r\n]|\Z)")
_CHANGED = re.compile(r"\b(?:chang|set|reset|updat|cambi|änder|geänder|mud|alter|troqu)", re.I)
_LOGIN = re.compile(r"user|login|e-?mail|wi-?fi|usuario|\b(?:mi|su|tu) $", re.IGNORECASE)
_A_TOPIC = re.compile(
    r"\b(?:forgot|forgotten|lost|wrong|bad|invalid|param|a|no|any"
    r"|(?:change|reset|with|about|for|of) (?:my|your|our|the)) $",
    re.IGNORECASE,
)
_AFTER_USER = re.compile(r"\b(?:user(?:name)?|login):? (?!and |or )\S+ (?:and )?$", re.IGNORECASE)
_POSTAL = re.compile(r"address|postal|deliver|\barea\b|\bcity\b", re.IGNORECASE)
_NOT_PRIVATE = re.compile(
    r"(?:pub|public|publishable|site|cache|primary|foreign|partition|sort|idempotency|object|s3|gpg"
    r"|pgp|ssh|host|page|next|existing)[ _-]?$",
    re.IGNORECASE,
)
_MEASURE = re.compile(r" (?:char|digit|letter|bit|byte|day|caract|zeichen)", re.IGNORECASE)
_GIVEN_FIRST = re.compile(r"(?<!\S)(\S{6,60}) (?:is|as) (?:my|the|our) (?:[\w-]{1,12} )?$")

# It says where the secret is, or what would stand there.
_STAND_IN = re.compile(
    r"\[(?:redacted|withheld)|\$[{(]|\$[A-Z_]+[A-Z_\d]?$|\$[a-z_]+$|\$\d$|\{(?!.*\}\w)|<.*>$|<[a-z_-]+$|%\(|%s$"
    r"|%\w+%$|[*x•.…_#-]+$|(?i:your|insert|enter)[ _-]|(?:~|\.{1,2})/|/[a-z]+/|/[a-z]+$|[A-Z]:\\"
    r"|[a-z]{2,10}://|arn:|![A-Z][a-z]+$|[\w-]{0,12}(?:\.\.\.|…|\*{3})"
    r"|[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD)$|id_(?:rsa|ed25519|ecdsa)"
    r"|[\w-]*\.(?:pem|env|json|ya?ml|toml|txt|ini|conf|py|js|ts|md)$"
)
_CODE = re.compile(
    r"[A-Za-z_][\w.:]*[(\[](?:$|[\"')\]]|[a-z_]|\d+[)\]]?$)|[A-Z]+(?:_[A-Z]+)+$|--?[a-z]|.*:$"
    r"|(?:self|this|os|process|settings|config|env|args|req|request|user|data|var)\??\.[\w.]+!?$"
    r"|(?:(?:[\w.]*[._])?(?:pass|pw|secret|token|key)|[a-z][\w.]*(?:Pass|Secret|Token|Key))"
    r"(?:word|w?d)?(?:_[a-z]+)*$|[\w.]+\.\w*(?i:pass|secret|token|key)\w*$"
)
# What is said of a password without giving it.
_DESCRIPTIONS = STOPWORDS | word_set("""
    not still always never wrong right weak strong long short safe unsafe secure insecure correct
    incorrect invalid valid reset set unset hard easy simple complex fine good bad ok okay old new
    different something nothing anything lost empty blank broken gone stolen unknown known hidden
    forgotten written kept sent given shown important necessary mandatory optional private secret
    public personal unique random temporary default mine missing working failing changing expiring
    annoying confusing embarrassing pending silly ugly stupid dumb awful useless ridiculous crazy
    perfect great better stronger longer shorter enough ready due out-of-date case-sensitive
    sensitive plaintext somewhere everywhere inside attached identical obsolete confidential yes no
    none null nil undefined true false str string text bytes int bool boolean any await must need
    see ask click use try please forgot flag option argument field prompt today tomorrow yesterday
    done n/a tbd todo
    1password bitwarden lastpass keepass keepassxc dashlane sha1 sha256 sha-256 sha512
    argon2 argon2id bcrypt pbkdf2 base64 oauth2 aes-256 scram-sha-256 utf-8
    incorrecta correcta segura insegura débil fuerte larga corta fácil difícil secreta privada nueva
    vieja obligatoria necesaria inválida válida importante diferente temporal errónea única esta
    mala buena nul schlecht gut ruim boa
    faible fort long court facile difficile sûr expiré invalide valide obligatoire requis oublié
    perdu bloqué changé erroné faux bon mauvais sécurisé compliqué privé différent nécessaire vide
    falsch richtig sicher unsicher schwach stark lang kurz einfach geheim abgelaufen ungültig gültig
    vergessen weg neu alt leer erforderlich gesperrt geändert wichtig korrekt kompliziert privat
    incorreta correta errada fraca forte longa curta nova antiga obrigatória necessária essa simples
    sbagliata scaduta sicura debole errata fout verlopen veilig onjuist неверный истёк
""")
_DESCRIBES = re.compile(
    r"[a-z-]{3,}(?:ed|able|ible)|\d+-[a-z]+|\w+-only|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}"
)
_NAME = re.compile(r"_?[a-z]++(?:[_.]+[a-z]++|[A-Z][a-z]++)++$|[\w.]++[(\[]")
_ARGUMENT = re.compile(r"[A-Za-z_.]++(?:$|[()\[])")
_RUN = re.compile(r"[A-Za-z\d]+")


def is_stand_in(value: str) -> bool:
    return not value or bool(_STAND_IN.match(value))


def is_random(value: str, length: int) -> bool:
    """It has so many characters in a row that are neither a word nor a number."""
    return any(
        len(run) >= length
        and not run.isdigit()
        and (not run.isalpha() or sum(map(str.isupper, run)) * 3 > sum(map(str.islower, run)) > 3)
        for run in _RUN.findall(value)
    )


def labelled_spans(text: str) -> Iterator[Span]:
    position = 0
    while label := _LABEL.search(text, position):
        position = label.end()
        before = text[max(0, label.start() - 80) : label.start()]
        if (pair := _pair(label, before)) and (end := pair.secret_end()):
            if end - pair.start > 190 and (rest := _REST_OF_VALUE.match(text, end)):
                end = rest.end()  # it is longer than a label looks
            yield pair.start, end
            position = end
        elif label["password"] and _CLAUSE_END.match(text, position):
            given = _GIVEN_FIRST.search(before) if " is " in before or " as " in before else None
            if given and _is_odd(given[1]) and not (_describes(given[1]) or is_stand_in(given[1])):
                offset = label.start() - len(before)
                yield offset + given.start(1), offset + given.end(1)


@dataclass(frozen=True, slots=True)
class _Pair:
    """A label and what follows it. `tie` names the group of `_TIE` that joins them."""

    text: str
    before: str
    label: str
    kind: str
    tie: str | None
    is_quoted: bool
    is_setting: bool  # written for a program to read, so that a plain word is a value too
    start: int
    end: int

    def secret_end(self) -> int | None:
        value = self.text[self.start : self.end]
        if is_stand_in(value) or _MEASURE.match(self.text, self.end):
            return None
        may_be_code = not (self.is_quoted or self.is_setting or self.tie in ("verb", "unspaced"))
        if may_be_code and _CODE.match(value):
            return None
        if self.tie == "below" and not _LINE_END.match(self.text, self.end):
            return None
        if self.tie == "to" and not _CHANGED.search(self.before[-40:]):
            return None
        if self.kind == "phrase" and not self.is_quoted and (end := self._words_end(3, 24)):
            return end
        if self.kind == "pin":
            return self.end if self._is_pin(value) else None
        if self.kind in ("secret", "token", "key"):
            return self.end if self._is_key(value) else None
        return self._password_end(value)

    def _is_pin(self, value: str) -> bool:
        digits = value.replace(" ", "") if self.is_quoted else value.rstrip("!")
        if len(digits) == 6 and _POSTAL.search(self.before):  # India's postcodes are PIN codes
            return False
        fewest = 3 if self.label.lower().startswith(("cv", "security")) else 4
        is_given = bool(self.tie) or self.label.isupper() or self._ends_clause
        return is_given and digits.isdigit() and fewest <= len(digits) <= 12

    def _is_key(self, value: str) -> bool:
        if _NOT_PRIVATE.search(self.before[-15:]) or " " in value or _describes(value):
            return False
        if self.kind == "key":  # most keys are names, and a name has few numbers in it
            is_jumbled = len(re.findall(r"\d+|[A-Z]{2,}", value)) > 2
            is_long = is_random(value, 20) or is_random(_squeezed(value), 40)
            return bool(self.tie) and is_jumbled and is_long
        if len(value) < 8 or (self.kind == "token" and value.startswith("0x")):
            return False
        is_named = self.label.lower() not in ("secret", "token")
        is_literal = self.is_setting or (self.is_quoted and self.tie == "sign")
        if is_random(value, 8) or (is_literal and (self.kind == "secret" or len(value) >= 12)):
            return True
        if self.tie == "sign":
            is_qualified = is_named or (self.kind == "secret" and self.before[-1:].strip())
            if len(value) >= (12 if is_qualified else 24):
                return True
        is_code = any(map(str.isdigit, value)) and (is_named or any(map(str.islower, value)))
        return is_code and bool(self.tie) and (self.tie == "sign" or is_named or len(value) >= 14)

    def _password_end(self, value: str) -> int | None:
        is_sure = self.kind != "loose"
        if self.is_quoted and is_sure and (self.tie in _SAYS or self.label.isupper()):
            is_caption = " " in value and self.label.lower() in value.lower()
            return None if is_caption or value.lower() in _DESCRIPTIONS else self.end
        if _describes(value) or len(value) < 4:
            return None
        if _is_odd(value):
            is_named = self.before.endswith(("_", "-", '"', "'")) or self.before[-1:].isalpha()
            if not (is_sure or is_named or _LOGIN.search(self.before)):
                return None
            is_mixed = len(value) >= 6 and any(map(str.isdigit, value))
            return self.end if self.tie in _SAYS or self.is_setting or is_mixed else None
        if self.is_setting:
            return self.end if is_sure or self.label.isupper() else None
        is_said = self.tie in _SAYS and (self.tie == "to" or not _A_TOPIC.search(self.before[-20:]))
        if not (is_sure and (is_said or _AFTER_USER.search(self.before))):
            return None
        if self._ends_clause or self.tie == "unspaced":
            return self.end
        return self._words_end(2, 6) if self.tie == "sign" else None

    @property
    def _ends_clause(self) -> bool:
        return bool(_CLAUSE_END.match(self.text, self.end))

    def _words_end(self, fewest: int, most: int) -> int | None:
        """The end of a clause of words that make no remark, as in "correct horse battery"."""
        clause = self.text[self.start : self.start + 300]
        clause = clause[: stop.start()] if (stop := _CLAUSE_END.search(clause)) else clause
        said = words(clause)
        remarks = sum(map(_describes, said))
        is_list = remarks <= (len(said) // 4 if self.kind == "phrase" else 0) and said
        is_english = self.kind == "phrase" or self.label.lower() == "password"
        fits = is_list and is_english and fewest <= len(said) <= most
        return self.start + len(clause) if fits else None


_SAYS = ("sign", "element", "verb", "colon", "unspaced", "to")


def _pair(label: re.Match[str], before: str) -> _Pair | None:
    text = label.string
    if not (tie := _TIE.match(text, label.end())) or not (value := _VALUE.match(text, tie.end())):
        return None
    form = value.lastgroup or "bare"
    start, end = value.span(form)
    if form == "bare":
        if field := _NEXT_FIELD.search(text, start, end + 30):
            end = min(end, field.start())
        bare = text[start:end].rstrip(".,;?)]}'\\") or text[start:end]
        end = (
            start
            + len(bare)
            + (bare.count("(") > bare.count(")") and text.startswith(")", start + len(bare)))
        )
    name = before.rsplit(" ", 1)[-1].rsplit("\n", 1)[-1] + label[0]
    if tie["beside"] and "," in tie[0] and not re.search(r"\([\"'][A-Z_]+$", name):
        return None  # a list of names, unlike define("DB_PASSWORD", "...")
    is_flag = name.startswith("-") and name[1:2] != " " and tie[0] in (" ", "=")
    is_variable = name.isupper() and (tie[0] == "=" or ("_" in name and tie[0] == ": "))
    is_field = tie[0] == "=" and (
        before.endswith(("?", "&", ";", ".")) or text[end : end + 1] == ";"
    )
    is_setting = is_flag or is_variable or is_field or bool(tie["element"])
    is_argument = tie[0] == "=" and ("(" in name or before.endswith((", ", "  ")))
    if form == "bare" and not (name.isupper() and tie[0] == "="):
        reference = _ARGUMENT if is_argument else _NAME if tie[0] == " = " else None
        if reference and reference.match(text[start:end]):
            return None
    kind = (label.lastgroup or "").removeprefix("short_")
    how = "sign" if is_flag else tie.lastgroup
    return _Pair(text, before, label[0], kind, how, form != "bare", is_setting, start, end)


def _squeezed(value: str) -> str:
    """Base64 without the marks that break its runs."""
    return re.sub("[+/_-]", "", value) if is_random(value, 10) else ""


def _is_odd(value: str) -> bool:
    """No word looks like it."""
    letters = value.rstrip("!").replace("-", "").replace("'", "").replace("’", "")
    has_inner_capital = letters[1:] != letters[1:].lower() and not letters.isupper()
    return not letters.isalpha() or has_inner_capital or value.count("-") > 1


def _describes(value: str) -> bool:
    word = value.rstrip("!").casefold()
    return word in _DESCRIPTIONS or bool(_DESCRIBES.fullmatch(word))

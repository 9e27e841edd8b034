"""Tells whether a message asks not to be remembered.

The request must be a whole clause, about this very message. So "don't remember what I ate" and
"never store it in the fridge" are none, and neither is a request to forget earlier talk.
"""

import re

_PLEASE = (
    r"(?:please|pls|plz|por favor|porfa|s['’]il (?:te|vous) pla[iî]t|stp|svp|bitte|per favore"
    r"|alsjeblieft|пожалуйста)"
)
_STARTS = r"(?:^|(?<=[.!?,;:(\[\n—–¡¿。，、！？：；（…])|(?<= - ))[ *_]{0,4}+"
_LEADS = r"(?:(?:but|and|just|so|also|oh|ok|btw|pero|y|mais|et|aber|und|mas|e) ){0,2}"
_ENDS = (
    rf"(?:,? (?:{_PLEASE}|ok|okay|though|anywhere|at all|about me|for later))?"
    r"(?=[ *_\u00a0\u202f]{0,3}(?:[.!?,;:)\]\r\n—–。，、！？：；）…]|- |\Z)"
    r"| (?:but|because|pero|porque|mais|aber|mas|ma|maar)\b"
    # With no punctuation, an emoji or the next clause's subject ends it.
    r"| ?[^\w\s\x00-\u2bff]|(?<!that) (?:I|my|yo|je|ich|eu)\b|(?<=[住录錄个個])我)"
)
_DONT = r"(?:do not|don['’]?t|never)(?: ever)?"
_STORE = r"(?:store|save|record|memori[sz]e|log|keep|retain)"
_THIS = (
    r"(?:(?:any of )?this(?: (?:message|chat|conversation|info|information|part|bit|detail))?"
    r"|the following|what follows|what I(?:['’]m| am) (?:about|going) to (?:say|tell you|share)"
    r"|what I (?:say|tell you) next)"
)
_MEMORY = r"(?:your |long-term )*memor(?:y|ies)"
_CLAUSE = r"[^.!?,;\n]{1,200}+"
_THAT_I = rf"that (?:I|my|we)\b(?! (?:told|said|mentioned|asked)\b){_CLAUSE}"
_REQUESTS = [
    rf"{_DONT} (?:remember or )?{_STORE}(?: or \w+)? (?:{_THIS}|(?:any of )?that|{_THAT_I})",
    rf"{_DONT} remember (?:{_THIS}|that(?=:|\W{{0,3}}\Z)|(?:that|it)(?=,? please))",
    rf"(?<=please ){_DONT} (?:remember|store|save|memori[sz]e) "
    rf"(?:it|(?:any of )?that|{_THAT_I})",
    rf"{_DONT} (?:{_STORE}|put|add|commit) (?:{_THIS}|that|it) (?:in|into|to) your memory",
    rf"(?:{_DONT} (?:{_STORE}|put|add|commit) {_THIS} (?:in|to)|keep {_THIS} out of) {_MEMORY}",
    r"(?:(?:I )?(?:do not|don['’]?t) want you to|I['’]?d (?:rather|prefer) you (?:not|didn['’]?t)"
    rf"|(?:can|could) you (?:please )?not) (?:remember|{_STORE}) (?:{_THIS}|that|{_THAT_I})",
    r"(?:(?:this is|this one['’]s|keep (?:this|it)|strictly) ){0,2}off[ -]the[ -]record",
    # Spanish
    r"no (?:quiero que )?(?:(?:recuerdes?|guardes?|almacenes?|memorices?|registres?) "
    r"(?:(?:nada de )?es[t]?o|este mensaje|esta información|lo siguiente)(?: en (?:tu|la) memoria)?"
    r"|lo (?:recuerdes|memorices|guardes en tu memoria)|te acuerdes de est?o)",
    r"esto no lo (?:recuerdes|guardes|memorices)",
    r"(?<=favor )no lo guardes|no lo guardes(?=,? por|:)",
    rf"no (?:recuerdes|guardes|memorices) que (?!te (?:lo )?(?:dije|conté|he)){_CLAUSE}",
    # French
    r"(?:(?:ne |n['’])?(?:retiens|retenez|(?:m[ée]morise|enregistre|garde|sauvegarde|stocke)z?) pas"
    r"|ne (?:te souviens|vous souvenez) pas de"
    r"|(?:merci de )?ne pas (?:retenir|m[ée]moriser|enregistrer)"
    r"|je ne veux pas que tu (?:retiennes|m[ée]morises|enregistres|te souviennes de)) "
    r"(?:[çc]a|cela|ceci|ce message|cette information|ce qui suit)(?: en m[ée]moire)?",
    r"ne le (?:retiens|retenez|m[ée]morisez?) pas|ne l['’]enregistrez? pas",
    rf"ne (?:retiens|retenez|m[ée]morisez?) pas que (?!je (?:t['’]|vous )ai){_CLAUSE}",
    # German
    r"(?:merke? dir|merken Sie sich|speichere?|speichern Sie) (?:bitte )?"
    r"(?:das(?: hier)?|dies|folgendes|diese Nachricht) (?:bitte )?nicht(?: ab)?",
    r"(?:(?:das|dies) (?:bitte )?|(?<=bitte ))nicht (?:merken|speichern)",
    r"nicht (?:merken|speichern)(?=:)",
    r"(?:merke? dir|speichere?) (?:bitte )?nicht(?=, dass (?!ich dir))",
    r"ich (?:möchte|will) nicht, dass du (?:dir )?das (?:merkst|speicherst)",
    # Portuguese
    r"n[ãa]o (?:quero que (?:voc[êe] )?)?(?:(?:guarde|salve|memorize|regist[r]?e|grave|armazene)s? "
    r"(?:is[st]o|nada dis[st]o|es[st]a (?:mensagem|informação)|o seguinte)(?: na (?:sua )?memória)?"
    r"|(?:[st]e )?lembres? d?is[st]o)",
    rf"n[ãa]o (?:guarde|memorize|regist[r]?e|lembre) que (?!(?:eu )?(?:te|disse|contei) ){_CLAUSE}",
    # Italian, Dutch and Russian
    r"non (?:ricordare|memorizzare|salvare) questo|onthoud dit niet|sla dit niet op",
    r"не (?:запоминай|сохраняй)(?:те)? это(?:го)?",
    # Chinese
    r"[但请請你]{0,3}(?:[这這][\w]{0,4}?)?[请請你]{0,2}(?:不要|别|別|不用|勿|不许)(?:把[这這]\w{0,4}?)?"
    r"(?:[记記][住录錄下]?[来來]?|保存|存储|儲存)"
    r"(?:[这這](?:[个個些]|件事情?|[条條个個些](?:消息|信息|訊息)?|句[话話])|以下[内內]容)?[啊哦吧]?(?!我(?:[刚剛之以]|[说說告跟]))",
    # Japanese and Korean
    r"(?:(?:これ|この(?:こと|話|内容|情報|メッセージ|会話)|今から言うこと|以下)[はを]、?)?"
    r"(?:(?:覚え|覚えておか|記憶し|記録し|保存し|記憶に残さ)ないで(?:ください|下さい|ね|ほしい(?:です)?)?"
    r"|オフレコ(?:で(?:す|お願いします)?|だ)?)(?:が|けど)?",
    r"(?:이건 |이것은 |이거 )?(?:기억|저장)하지 ?(?:마|마세요|말아 ?줘|말아 ?주세요)",
]
_REQUEST = re.compile(
    rf"(?:{_STARTS}{_LEADS}(?:{_PLEASE} )?|\b(?:please|pls) |\bbut (?={_DONT} {_STORE} this))"
    rf"(?:{'|'.join(_REQUESTS)}){_ENDS}",
    re.IGNORECASE,
)
_PASTED = re.compile(r"(?s:```.*?```)|^> .*", re.MULTILINE)


def asks_not_to_be_remembered(text: str) -> bool:
    return bool(_REQUEST.search(_PASTED.sub("", text)))

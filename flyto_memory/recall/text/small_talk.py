"""Tells a prompt that only keeps the conversation going from one that has a subject."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from flyto_memory.recall.text.analyser import is_unspaced, pieces, stems, word_terms
from flyto_memory.recall.text.languages.detect import language_of
from flyto_memory.recall.text.languages.language import Language, plain

# Never the subject, so they are dropped from a prompt. A search still looks for them.
FILLER = frozenset(
    """
    ok okay okey k kk yes yea yep yeah yup nope nah sure thanks thank thx ty tysm cheers please pls plz great nice cool
    perfect alright awesome excellent brilliant wonderful fantastic amazing lovely lgtm sgtm hi hello hey hiya howdy bye
    goodbye hm hmm um uh huh oh ah aha oops ugh wow lol haha sorry apologies nevermind nvm gotcha appreciate appreciated
    really actually maybe anyway let lets btw ahead
    arent couldnt hadnt hasnt havent heres hows shouldnt theres theyre wasnt werent weve wheres whos whys wouldnt youre
    youve em u ur ya idk imo fyi afaik asap rn tho kinda sorta gonna wanna gotta dunno w/ w/o
    """.split()  # noqa: SIM905
)

# These count beside other words ("stop the worker", "which Go version"), but a prompt of nothing else has no subject.
_CHAT = """
    absolutely afk afternoon agree agreed almost already also alternative always answer anything approve approved asked
    away awful back bad beautiful best better big bit bother bravo brb break buddy bunch busy call cancel carry catch
    certainly change check clarifying cleaner clear confirm confirmed congrats continue correct course day deal
    definitely disregard ditto doing done dude easy effort either else enough evening ever everything exactly expected
    explain explanation fab fair far feel figure fine finish first fix fixed follow forget former free friend fun get
    give glad go goes gold gonna good goodnight guess hang happy hear help helpful hold hope hurry idea ignore
    impressive indeed info instead interesting job keep kind know kudos last later latter legend life like likewise
    little look lot love luck lunch make man many mate matter mean meant mind minute mistake moment morning move much
    neat need never next nicer night noted nothing one option outstanding patience pause plan pleasure point pretty
    previous problem proceed quick quite rather ready reasonable repeat reply resume retry right rock roger said saver
    say scratch sec second see seem sense set skip solid solve solved soon sound spot start stellar step still stop
    stuff suggest suggestion super superb suppose sweet take talk tell terrific thing think third though three time
    today tomorrow ton totally trick true try two understand understood undo wait want wanted way weekend welcome well
    whatever wish wonder woohoo work worry wrong yay yet
    si non
"""
# A question such as "which jobs go first?" has a subject in words that would otherwise be chat, unless they are these.
_ASKING = ("what", "which", "where", "when", "who")
_IDLE_QUESTION = "else going happened mean new next one think wrong"
_UNSPACED_CHAT = """
    谢谢 謝謝 多谢 感谢 辛苦 好的 好吧 可以 继续 繼續 没问题 沒問題 没错 不错 不对 不用 不是 明白 知道 收到 你好
    您好 早上好 晚安 再见 等等 等一下 稍等 就这样 这样 开始 试试 再试 一下 太棒 厉害 非常 完美 同意 麻烦 ありがとう
    ございます ございました お願いします おねがいします 続けて 続き 進めて ください 了解 承知 大丈夫 わかりました
    分かりました お疲れ様 こんにちは おはよう 감사합니다 고맙습니다 고마워 계속 진행 해주세요 해줘 좋아요 좋아 좋습니다
    알겠습니다 알겠어 안녕하세요 안녕 아니요 아니
"""
# Chinese pronouns, particles and question words, and Korean endings. With kana, they are the stop words of CJK.
_PARTICLES = (
    "的了吗嗎呢吧啊呀哦嗯哈啦嘛是在有我你您他她它们們这這那哪个個什么麼怎就也都很和与把被给请請帮好对對네예요응"
)
_LONGEST = 300
_ONE_WORD = 0.25  # the evidence for a language in a lone "ja"


def is_particle(char: str) -> bool:
    return char in _PARTICLES or "\u3041" <= char <= "\u309f"


def is_small_talk(prompt: str, language: Language | None = None, *, is_english: bool = False) -> bool:
    """Whether the prompt has no subject. Without its `language`, that is guessed."""
    if len(prompt) > _LONGEST:
        return False
    if not prompt.isascii():
        for phrase in sorted(_UNSPACED_CHAT.split(), key=len, reverse=True):
            prompt = prompt.replace(phrase, " ")
        prompt = "".join(" " if char in _PARTICLES else char for char in prompt)
    chat = _terms_of(_IDLE_QUESTION if prompt.lstrip().lower().startswith(_ASKING) else _CHAT)
    found = [(text, are_words) for chunk in prompt.split() for texts, are_words in pieces(chunk) for text in texts]
    left = [text for text, is_word in found if not _is_chat(word_terms(text, None) if is_word else [text], chat)]
    if left and not is_english and (language := language or language_of(prompt, least=_ONE_WORD)):
        return all(_is_chat_in(language, word) for word in left)
    return not left


def _is_chat(terms: Sequence[str], chat: frozenset[str]) -> bool:
    return all(term in chat or _is_aside(term) for term in terms)


def _is_chat_in(language: Language, word: str) -> bool:
    return plain(word.lower()) in language.plain_stop_words or not language.chat_terms.isdisjoint(
        word_terms(word, language)
    )


def is_acknowledgement(prompt: str) -> bool:
    """Small talk beyond doubt, which is not left to a model or a scorer to judge."""
    has_filler = any(word.strip(".,!?") in FILLER for word in prompt.lower().split())
    return is_small_talk(prompt) and (has_filler or language_of(prompt, least=_ONE_WORD) is not None)


def _is_aside(term: str) -> bool:
    if is_unspaced(term[0]):
        return all(map(is_particle, term))
    # A letter or a small number picks one of the choices on offer, and "go-ahead" is judged by its parts.
    return len(term) <= 1 + term.isdigit() or "-" in term


@cache
def _terms_of(words: str) -> frozenset[str]:
    return frozenset(stems([*FILLER, *words.split()]))

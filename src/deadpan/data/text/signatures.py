"""Find the lines of a message that are a signature, a device footer or a legal disclaimer.

Each line is classified separately, so a postscript or a last remark below a signature is kept.
"""

import re
from collections.abc import Sequence

EMAIL_ADDRESS = re.compile(r"\w@[\w-]+\.\w")
SIGNATURE_DELIMITER = re.compile(r"[-_—=]{2,}")
FORMAL_CLOSING = re.compile(
    r"(?i:(?:(?:with |thanks (?:and|&) )?(?:kind(?:est)? |best |warm(?:est)? ))?regards|thanks (?:and|&) regards|"
    r"best wishes|(?:yours )?(?:sincerely|faithfully)|yours truly|(?:mit )?(?:freundlichen?|beste|viele|liebe) "
    r"gr(?:ü|ue)(?:ß|ss)en?|(?:bien )?cordialement|(?:un )?saludos?(?: cordiales)?|atentamente|atenciosamente|"
    r"cumprimentos|(?:cordiali|distinti) saluti|met vriendelijke groet(?:en)?)"
    r"(?:[,.]?|, (?P<name>.{1,40}))"
)
# These can be the sarcastic remark itself, so they count as a closing only above a name.
INFORMAL_CLOSING = re.compile(
    r"(?:(?:many )?thanks|thank you|cheers|best|all the best|br|gracias|merci|danke|obrigad[oa]|grazie),?",
    re.IGNORECASE,
)
DEVICE_FOOTER = re.compile(
    r"(?i:sent from(?: my)?|get|enviado (?:desde|do) (?:mi|meu)|envoyé (?:de|depuis) mon|von meinem|inviato da|"
    r"verzonden vanaf mijn) (?:[A-Z][\w&-]* ){0,3}"
    r"(?i:iphone|ipad|(?:smart|cell |mobile )?phone|mobile|android|samsung|galaxy|pixel|blackberry|outlook|mail)"
    r"(?: (?:[A-Z\d]\w*|for|on|iOS|iPhone|device|smartphone|gesendet))*\.?(?: ?<?https?://\S+)?"
)
PRINTING_NOTICE = re.compile(r"\W*please consider the environment before printing(?: this [\w-]+)?\W*", re.IGNORECASE)
DISCLAIMER_START = re.compile(
    r"\W*(?:confidential|disclaimer|caution|notice|important|legal|privileged|the (?:information|contents?)\b|"
    r"this (?:e-?mail|message|communication|transmission)|if you (?:are not|have received|received)|"
    r"diese e-?mail|este (?:mensaje|correo)|ce (?:message|courriel)|esta mensagem)",
    re.IGNORECASE,
)
LEGAL_TERM = re.compile(
    r"confiden[tc]i[ae]l|privileged|intended (?:solely|only|recipient|for the)|addressee|in error|notify (?:the|us)|"
    r"prohibited|unauthori[sz]ed|any attachments|the sender|originated from outside|vertraulich|adressat|"
    r"irrtümlich|destinat[aá]i?r",
    re.IGNORECASE,
)
CONTACT_DETAIL = re.compile(rf"{EMAIL_ADDRESS.pattern}|www\.|https?://|\d[\d ().-]{{6}}\d| \| ")
NAME_PARTICLES = frozenset({"of", "and", "for", "at", "the", "de", "da", "del", "la", "van", "von", "der"})
# An emoji or one of these words makes a capitalised line a remark, as in "Best Service Ever".
EVALUATION = re.compile(
    r"[\U0001f44d-\U0001f44f\U0001f600-\U0001f644\U0001f910-\U0001f92f]|\b(?:amazing|awesome|bravo|brilliant|classic|"
    r"delighted|ever|excellent|fantastic|genius|good|great|happy|love|lovely|nice|not|nothing|perfect|satisfied|"
    r"thanks?|typical|well|wonderful|wow)\b",
    re.IGNORECASE,
)
SENTENCE_END = re.compile(r"(?:[!?…]|(?<!\b[A-Z])(?<!Ltd|Inc|LLC)(?<!Co)(?<!Corp)\.)[\"”)]?$")
WORD = re.compile(r"[^\W\d_][\w'’@./:-]*")
MAX_SIGNATURE_LINE_LENGTH = 120
MAX_DISCLAIMER_LINES = 15


def find_signature_lines(lines: Sequence[str]) -> set[int]:
    """Return the indices of the signature, footer and disclaimer lines among stripped, non-empty `lines`."""
    indices = find_disclaimer_lines(lines)
    is_in_signature = False
    for index, line in enumerate(lines[1:], start=1):
        if len(line) > MAX_SIGNATURE_LINE_LENGTH:
            continue
        next_line = lines[index + 1] if index + 1 < len(lines) else ""
        is_footer = DEVICE_FOOTER.fullmatch(line) or PRINTING_NOTICE.fullmatch(line)
        if is_closing(line, next_line):
            is_in_signature = True
            indices.add(index)
        elif is_footer or (is_in_signature and is_name_or_contact(line)):
            indices.add(index)
    return indices | find_final_contact_block(lines, indices)


def find_final_contact_block(lines: Sequence[str], excluded_indices: set[int]) -> set[int]:
    """Return the indices of a signature that has no closing: final lines with a name and a contact detail."""
    block: list[int] = []
    for index in range(len(lines) - 1, 0, -1):
        if index in excluded_indices:
            continue
        if not is_name_or_contact(lines[index]):
            break
        block.append(index)
    has_contact_detail = {bool(CONTACT_DETAIL.search(lines[index])) for index in block}
    return set(block) if has_contact_detail == {True, False} else set()


def is_closing(line: str, next_line: str) -> bool:
    """Return whether `line` starts a signature block."""
    formal_closing = FORMAL_CLOSING.fullmatch(line)
    if formal_closing:
        return formal_closing["name"] is None or is_name_or_contact(formal_closing["name"])
    if SIGNATURE_DELIMITER.fullmatch(line):
        return not next_line or is_name_or_contact(next_line) or bool(FORMAL_CLOSING.fullmatch(next_line))
    return bool(INFORMAL_CLOSING.fullmatch(line)) and is_name_or_contact(next_line)


def is_name_or_contact(line: str) -> bool:
    """Return whether `line` is a name, a job title, an address or a contact detail, as opposed to prose."""
    if len(line) > MAX_SIGNATURE_LINE_LENGTH or SENTENCE_END.search(line) or EVALUATION.search(line):
        return False
    words = WORD.findall(line)
    prose_word_count = sum(not word[0].isupper() and word not in NAME_PARTICLES for word in words)
    if CONTACT_DETAIL.search(line):
        return prose_word_count <= 3
    is_shouted = line.isupper() and len(words) > 1
    return bool(words) and prose_word_count == 0 and not is_shouted


def find_disclaimer_lines(lines: Sequence[str]) -> set[int]:
    """Return the indices of lines in passages that start like a disclaimer and hold two different legal terms."""
    indices: set[int] = set()
    for start, line in enumerate(lines):
        if start in indices or not DISCLAIMER_START.match(line):
            continue
        end = start + 1
        while end < min(len(lines), start + MAX_DISCLAIMER_LINES):
            is_wrapped = not SENTENCE_END.search(lines[end - 1]) and lines[end][0].islower()
            if not is_wrapped and not LEGAL_TERM.search(lines[end]):
                break
            end += 1
        legal_terms = set(LEGAL_TERM.findall(" ".join(lines[start:end]).lower()))
        if len(legal_terms) >= 2:
            indices.update(range(start, end))
    return indices

"""Separate the writer's own lines from the messages that they quote."""

import re
from collections.abc import Sequence
from itertools import accumulate

from deadpan.data.text.offsets import MappedText
from deadpan.data.text.signatures import EMAIL_ADDRESS, find_signature_lines

# `>_<`, `>:(` and `> 5 hours` are not quotes.
QUOTE_START = re.compile(r">[> ]*+(?:$|[^\W\d_]{2}|[^\W\d_][ '’]|[\"“'‘*@\[(¿¡]\w|(?<= )[^\x00-\u2000])")
WROTE = r"(?:wrote|a écrit|escribió|escreveu|ha scritto|(?:schrieb|schreef|skrev)\b[^:]{0,120}) ?:"
# A mail client's "On DATE, NAME wrote:". It may be wrapped, or follow the reply on the same line. It needs a year, a
# time or an address and must end its line, so that the prose 'On 3 May at 10:30 you wrote: "..."' does not match.
ATTRIBUTION_PATTERN = (
    r"\b(?:On|Am|Le|El|Em|Il|Op|Den) (?=[^\n]{0,30}(?:\d{4}|\d[/.]\d\d?[/.]\d\d))"
    r"(?=[^\n]{0,60}\d[:h]\d\d|[^\n]{0,100}\n?[^\n]{0,40}\w@\w)"
    rf"(?:(?!\bOn |\byour?\b)[^\n]){{5,160}}?(?:\n[^\n]{{0,80}}?)??{WROTE}(?:(?= *+(?:[\n>]|\Z))|(?<=> wrote:))"
)
SEPARATOR_PATTERN = (
    r"(?i:(?<!-)-{2,40} ?(?:original message|forwarded message|ursprüngliche nachricht|mensaje original|"
    r"message d'origine|mensagem original) ?-{2,40}|begin forwarded message:|"
    r"[#-]{2,20} ?(?:please )?(?:type your )?reply above this line ?[#-]{2,20})"
)
REPLY_MARKER = re.compile(f"{ATTRIBUTION_PATTERN}|{SEPARATOR_PATTERN}")
# A less specific attribution, which counts only directly above a `>` line.
SHORT_ATTRIBUTION = re.compile(rf"(?:(?=On |.*[\d@]).{{1,160}}|(?:[A-Z]\S* ){{1,3}}){WROTE}|.{{1,160}}@\S{{1,80}}>:")
SENDER_FIELD = re.compile(r"\*?(?:From|Von|De|Da|Van) ?:")
SUBJECT_FIELD = re.compile(r"\*?(?:Subject|Betreff|Objet|Asunto|Assunto|Oggetto|Onderwerp) ?:")
OTHER_FIELD = re.compile(
    r"\*?(?:Sent|Date|To|Cc|Bcc|Reply-To|Importance|Gesendet|Datum|An|Envoyé|À|Enviad[oa](?: el| em)?|Fecha|Para|"
    r"Data|Inviato|A|Verzonden|Aan) ?:"
)
WRAPPED_RECIPIENTS = re.compile(r".{0,100}<[^\s@]{1,64}@\S{1,100}>[;,]?$")
MAX_HEADER_LINES = 10
MAX_QUOTE_DEPTH = 10


def remove_quotes_and_signature(source: MappedText) -> tuple[MappedText, list[str]]:
    """Return the writer's own text, and the quoted messages from oldest to newest.

    A text that has no lines of its own, such as a bare quotation, is returned whole.
    """
    isolated = source.substitute(REPLY_MARKER, isolate_reply_marker)
    if "\n" not in isolated.text:
        return source, []
    lines = isolated.text.split("\n")
    own_indices, quoted_messages = split_message(lines)
    if not own_indices:
        return source, []
    line_offsets = accumulate((len(line) + 1 for line in lines), initial=0)
    deletions = [
        (offset, offset + len(line), "")
        for index, (offset, line) in enumerate(zip(line_offsets, lines, strict=False))
        if index not in own_indices
    ]
    return isolated.replace_ranges(deletions), quoted_messages


def isolate_reply_marker(match: re.Match[str]) -> str:
    """Put an attribution or separator on one line of its own, unless it is inside a `>` quote."""
    preceding_text = match.string[max(0, match.start() - 2 * MAX_QUOTE_DEPTH) : match.start()]
    if preceding_text.rpartition("\n")[2].startswith(">"):
        return match[0]
    return "\n" + match[0].replace("\n", " ") + "\n"


def split_message(all_lines: Sequence[str], depth: int = 0) -> tuple[set[int], list[str]]:
    """Return the indices of the writer's own lines, and the quoted messages from oldest to newest."""
    line_indices = [index for index, line in enumerate(all_lines) if line.strip()]
    lines = [all_lines[index].strip() for index in line_indices]
    own_positions: list[int] = []
    quoted_messages: list[str] = []
    position = 0
    while position < len(lines):
        line = lines[position]
        next_line = lines[position + 1] if position + 1 < len(lines) else ""
        is_marker = bool(REPLY_MARKER.fullmatch(line))
        header_length = count_header_lines(lines, position)
        if next_line.startswith(">") and (is_marker or SHORT_ATTRIBUTION.fullmatch(line)):
            quoted_lines = read_quote_block(lines, position + 1)
            quoted_messages += extract_messages(quoted_lines, depth + 1)
            position += 1 + len(quoted_lines)
        elif QUOTE_START.match(line):
            quoted_lines = read_quote_block(lines, position)
            quoted_messages += extract_messages(quoted_lines, depth + 1)
            position += len(quoted_lines)
        elif header_length and position == 0:  # the message's own header, in which the writer wrote the subject
            if depth == 0:
                own_positions += [index for index in range(header_length) if SUBJECT_FIELD.match(lines[index])]
            position += header_length
        elif is_marker or header_length:  # all remaining lines are the earlier thread
            earlier_lines = lines[position + 1 :] if is_marker else lines[position:]
            quoted_messages = extract_messages(earlier_lines, depth + 1) + quoted_messages
            break
        else:
            own_positions.append(position)
            position += 1
    signature_indices = find_signature_lines([lines[position] for position in own_positions])
    own_indices = {
        line_indices[position] for index, position in enumerate(own_positions) if index not in signature_indices
    }
    return own_indices, quoted_messages


def extract_messages(lines: Sequence[str], depth: int) -> list[str]:
    """Return the message in `lines`, preceded by the messages that it quotes."""
    if depth > MAX_QUOTE_DEPTH:
        return []
    own_indices, messages = split_message(lines, depth)
    if own_indices:
        messages.append("\n".join(lines[index] for index in sorted(own_indices)))
    return messages


def read_quote_block(lines: Sequence[str], start: int) -> list[str]:
    """Return the consecutive `>` lines from index `start`, with one level of quoting removed."""
    end = start
    while end < len(lines) and lines[end].startswith(">"):
        end += 1
    return [line[1:] for line in lines[start:end]]


def count_header_lines(lines: Sequence[str], start: int) -> int:
    """Return the length of the e-mail header at index `start`, or 0 if there is none.

    A header needs a subject or an address, so an itinerary with `From:` and `To:` lines is not one.
    """
    if not SENDER_FIELD.match(lines[start]):
        return 0
    header = [lines[start]]
    for line in lines[start + 1 : start + MAX_HEADER_LINES]:
        if not any(pattern.match(line) for pattern in (SUBJECT_FIELD, OTHER_FIELD, WRAPPED_RECIPIENTS)):
            break
        header.append(line)
    is_email = any(SUBJECT_FIELD.match(line) or EMAIL_ADDRESS.search(line) for line in header)
    return len(header) if is_email and len(header) > 1 else 0

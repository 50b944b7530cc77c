"""Measures pitch, loudness, pace and pauses with Praat."""

from dataclasses import dataclass

import numpy as np
import parselmouth

FRAME_SECONDS = 0.01
SILENCE_AMPLITUDE = 0.001  # -60 dBFS
PAUSE_THRESHOLD_DB = 25  # below the loudest frame
MIN_PAUSE_SECONDS = 0.25
MIN_VOICED_SECONDS = 0.1


@dataclass(frozen=True)
class VoiceFeatures:
    """The prosody of a clip. The field names are stored in cache entries.

    Args:
        seconds: The time from the first sound to the last.
        pitch_hz: The median pitch.
        range_semitones: The interdecile range of the pitch.
        ending_semitones: The median pitch of the last fifth, relative to `pitch_hz`.
        loudness_db: The median level in dBFS.
        loudness_range_db: The interdecile range of the level.
        pauses: The number of pauses.
        pause_seconds: Their total duration.
    """

    seconds: float
    pitch_hz: float
    range_semitones: float
    ending_semitones: float
    loudness_db: float
    loudness_range_db: float
    pauses: int
    pause_seconds: float

    def describe(self, transcript: str) -> str:
        """Format the measurements as prompt text, without interpreting them. `transcript` gives the pace."""
        word_count = len(transcript.split())
        pace = f"{word_count / self.seconds:.1f} words a second" if word_count else "unknown"
        return (
            "Measured on the whole soundtrack, with any laughter or music in it. "
            f"Pitch: median {self.pitch_hz:.0f} Hz, spanning {self.range_semitones:.1f} semitones, "
            f"ending {self.ending_semitones:+.1f} semitones from the median. "
            f"Loudness: {self.loudness_db:.0f} dBFS, varying by {self.loudness_range_db:.0f} dB. "
            f"Pace: {pace}, over {self.seconds:.1f} s. "
            f"Pauses: {self.pauses}, lasting {self.pause_seconds:.1f} s in all."
        )


def is_silent(samples: np.ndarray) -> bool:
    """Return whether no sample reaches `SILENCE_AMPLITUDE`."""
    return bool(np.abs(samples).max(initial=0) < SILENCE_AMPLITUDE)


def measure_voice(samples: np.ndarray, sample_rate: int) -> VoiceFeatures | None:
    """Return the prosodic features, or None if less than `MIN_VOICED_SECONDS` of the audio has a pitch.

    Args:
        samples: Mono audio in [-1, 1].
        sample_rate: Samples per second.
    """
    if len(samples) < MIN_VOICED_SECONDS * sample_rate or is_silent(samples):
        return None
    pitch = parselmouth.Sound(samples, sample_rate).to_pitch(time_step=FRAME_SECONDS, pitch_floor=60, pitch_ceiling=600)
    frequencies = pitch.selected_array["frequency"]
    frequencies = frequencies[frequencies > 0]
    if len(frequencies) * FRAME_SECONDS < MIN_VOICED_SECONDS:
        return None
    semitones = 12 * np.log2(frequencies / np.median(frequencies))

    levels_db = measure_frame_levels(samples, sample_rate)
    audible_indices = np.flatnonzero(levels_db > levels_db.max() - PAUSE_THRESHOLD_DB)
    gap_seconds = (np.diff(audible_indices) - 1) * FRAME_SECONDS
    pause_seconds = gap_seconds[gap_seconds >= MIN_PAUSE_SECONDS]
    return VoiceFeatures(
        seconds=float(audible_indices[-1] - audible_indices[0] + 1) * FRAME_SECONDS,
        pitch_hz=float(np.median(frequencies)),
        range_semitones=compute_interdecile_range(semitones),
        ending_semitones=float(np.median(semitones[-len(semitones) // 5 :])),
        loudness_db=float(np.median(levels_db[audible_indices])),
        loudness_range_db=compute_interdecile_range(levels_db[audible_indices]),
        pauses=len(pause_seconds),
        pause_seconds=float(pause_seconds.sum()),
    )


def measure_frame_levels(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Return the level in dBFS of each complete frame of `FRAME_SECONDS`."""
    frame_length = round(sample_rate * FRAME_SECONDS)
    frame_count = len(samples) // frame_length
    frames = samples[: frame_count * frame_length].reshape(frame_count, frame_length)
    return 10 * np.log10(np.square(frames).mean(axis=1) + 1e-12)


def compute_interdecile_range(values: np.ndarray) -> float:
    """Return the difference between the 90th and the 10th percentile."""
    return float(np.ptp(np.percentile(values, [10, 90])))

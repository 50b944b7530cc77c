import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import SOURCE_SAMPLE_RATE, make_tone

from deadpan.media.voice import measure_voice


def make_silence(seconds):
    return np.zeros(round(seconds * SOURCE_SAMPLE_RATE), np.float32)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(70, 500), st.floats(0.01, 0.9))
def test_pitch_is_accurate_at_any_frequency_and_amplitude(hertz, amplitude):
    voice = measure_voice(make_tone(hertz, 0.5, amplitude), SOURCE_SAMPLE_RATE)
    assert voice.pitch_hz == pytest.approx(hertz, rel=0.005)
    assert voice.range_semitones < 0.1


@pytest.mark.parametrize(("glide_hertz", "expected_ending"), [((100, 200), 4.8), ((200, 100), -4.8)])
def test_octave_glide_has_the_expected_range_and_direction(glide_hertz, expected_ending):
    voice = measure_voice(make_tone(glide_hertz, 2), SOURCE_SAMPLE_RATE)
    assert voice.range_semitones == pytest.approx(9.6, abs=0.4)
    assert voice.ending_semitones == pytest.approx(expected_ending, abs=0.3)


def test_half_the_amplitude_is_six_decibels_lower():
    loud, soft = (
        measure_voice(make_tone(200, amplitude=amplitude), SOURCE_SAMPLE_RATE).loudness_db for amplitude in (0.4, 0.2)
    )
    assert loud - soft == pytest.approx(6.02, abs=0.01)


def test_pauses_and_pace_exclude_leading_and_trailing_silence():
    word = make_tone(150, 0.5)
    voice = measure_voice(
        np.concatenate([make_silence(1), word, make_silence(0.4), word, make_silence(0.1), word, make_silence(1)]),
        SOURCE_SAMPLE_RATE,
    )
    assert (voice.pauses, voice.pause_seconds, voice.seconds) == pytest.approx((1, 0.4, 2))
    assert "1.5 words a second" in voice.describe("one two three")
    assert "Pace: unknown" in voice.describe("")


@pytest.mark.parametrize(
    "samples",
    [
        make_silence(0),
        make_silence(1),
        make_tone(200, 0.02),
        np.random.default_rng(0).normal(0, 0.1, SOURCE_SAMPLE_RATE),
    ],
)
def test_silence_and_noise_have_no_voice_features(samples):
    assert measure_voice(samples, SOURCE_SAMPLE_RATE) is None

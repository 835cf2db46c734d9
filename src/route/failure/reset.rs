//! Finds when a quota comes back in the words of an error.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// What comes just before the time. Claude has written `limit reached|1767225600`.
const CUES: [&str; 4] = ["reset", "try again", "retry", "reached|"];
const FILLERS: [&str; 5] = ["at", "in", "on", "after", "about"];
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// Quotas last a month at most. A later time is a misreading, and would shut an agent out.
const FURTHEST: SignedDuration = SignedDuration::from_hours(32 * 24);

pub(super) fn find(text: &str, now: Timestamp) -> Option<Timestamp> {
    let text = text.to_ascii_lowercase();
    let cues = CUES.iter().flat_map(|cue| text.match_indices(cue));
    cues.filter_map(|(start, cue)| {
        let rest = text[start + cue.len()..].lines().next()?;
        // The cue may be the start of a longer word: `resets`, `retryAfter`, `resets_at`.
        let rest = rest.trim_start_matches(|c: char| c.is_alphabetic() || "_-".contains(c));
        let words: Vec<_> = rest
            .split([' ', ',', '"', '}', '='])
            .map(|word| word.trim_matches(['.', ':']))
            .filter(|word| !word.is_empty())
            .skip_while(|word| FILLERS.contains(word))
            .take(10)
            .collect();
        instant(words.first()?).or_else(|| delay(&words, now)).or_else(|| clock(&words, now))
    })
    .find(|time| *time > now && time.duration_since(now) <= FURTHEST)
}

/// RFC 3339, or Unix time in seconds or milliseconds.
fn instant(word: &str) -> Option<Timestamp> {
    match (word.parse(), word.len()) {
        (Ok(seconds), 10) => Timestamp::from_second(seconds).ok(),
        (Ok(milliseconds), 13) => Timestamp::from_millisecond(milliseconds).ok(),
        _ => word.parse().ok(),
    }
}

/// `2 days 3 hours`, `1h2m3s`, `20.5s`, or the bare seconds of a `Retry-After`.
fn delay(words: &[&str], now: Timestamp) -> Option<Timestamp> {
    let span = match words {
        [seconds] if seconds.parse::<u32>().is_ok() => format!("{seconds}s").parse().ok(),
        // jiff would read `21:00:00` as a length of time.
        [first, ..] if first.contains(':') => None,
        _ => (1..=words.len()).rev().find_map(|end| {
            words[..end].join(" ").replace(" and ", " ").parse::<jiff::Span>().ok()
        }),
    };
    Some(now.to_zoned_datetime(TimeZone::UTC).checked_add(span?).ok()?.timestamp())
}

/// The next `9pm (UTC)`, `3:45 PM` or `Jan 5th, 2027 at 21:00`. With no zone it is local time.
fn clock(words: &[&str], now: Timestamp) -> Option<Timestamp> {
    let day = month_and_day(words);
    let is_filler = |word: &&str| *word == "at" || word.len() == 4 && word.parse::<u16>().is_ok();
    let skipped = if day.is_some() { 2 } else { 0 };
    let rest: Vec<_> = words.iter().copied().skip(skipped).skip_while(is_filler).collect();
    let time = time_of_day(&rest).or(day.map(|_| Time::midnight()))?;
    let named = rest.iter().take(3).find(|word| word.starts_with('(') || **word == "utc");
    let zone = match named {
        // An agent names the local zone, and may use an old name that the system has dropped.
        Some(name) => TimeZone::get(name.trim_matches(['(', ')']))
            .ok()
            .or_else(|| name.contains('/').then(TimeZone::system))?,
        None => TimeZone::system(),
    };
    let today = now.to_zoned_datetime(zone.clone()).date();
    let dates = match day {
        Some((month, day)) => [0, 1].map(|years| Date::new(today.year() + years, month, day).ok()),
        None => [Some(today), today.tomorrow().ok()],
    };
    (dates.into_iter().flatten())
        .filter_map(|date| {
            Some(date.to_datetime(time).to_zoned_datetime(zone.clone()).ok()?.timestamp())
        })
        .find(|time| *time > now)
}

fn month_and_day(words: &[&str]) -> Option<(i8, i8)> {
    let [month, day, ..] = words else { return None };
    let (number, _) = (1..).zip(MONTHS).find(|(_, name)| month.starts_with(name))?;
    Some((number, day.trim_end_matches(char::is_alphabetic).parse().ok()?))
}

fn time_of_day(words: &[&str]) -> Option<Time> {
    let first = *words.first()?;
    let digits = first.trim_end_matches(char::is_alphabetic);
    let half = [&first[digits.len()..], words.get(1).copied().unwrap_or_default()];
    let Some(half) = half.into_iter().find(|half| ["am", "pm"].contains(half)) else {
        let (hour, rest) = digits.split_once(':')?;
        return format!("{hour:0>2}:{rest}").parse().ok();
    };
    let (hour, minute) = digits.split_once(':').unwrap_or((digits, "0"));
    let hour = hour.parse::<i8>().ok()? % 12 + if half == "pm" { 12 } else { 0 };
    Time::new(hour, minute.parse().ok()?, 0, 0).ok()
}

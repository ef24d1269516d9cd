// Writes and reads times by Java's patterns, in English. A *wall* time is a zone's clock, as if it were UTC's.
(mirth) => {
  const { host } = mirth;
  const { fail } = mirth.java;
  const MONTHS =
    "January February March April May June July August September October November December".split(" ");
  const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
  const DAY = 86_400_000;
  const ALIASES = { PST: "America/Los_Angeles", CST: "America/Chicago", Z: "UTC", EST: "-05", MST: "-07" };
  /** In a text, each of these names one offset, whatever the season. */
  const ABBREVIATIONS = { EDT: "-04", CST: "-06", CDT: "-05", MDT: "-06", PST: "-08", PDT: "-07" };

  /** The offset in milliseconds, and the abbreviation. */
  const zoneAt = (zone, instant) => {
    const fixed = /^(?:GMT|UTC)?([-+])(\d\d?):?(\d\d)?$/.exec(ALIASES[zone] ?? zone);
    if (fixed) return [Number(`${fixed[1]}1`) * (fixed[2] * 60 + Number(fixed[3] ?? 0)) * 60_000, zone];
    const [seconds, abbreviation] = host.offset(ALIASES[zone] ?? zone, instant);
    return [seconds * 1000, abbreviation];
  };
  const toWall = (instant, zone) => instant + zoneAt(zone, instant)[0];
  /** Of a time that a change of the clocks skips or repeats, the later. */
  const toInstant = (wall, zone) => {
    const [before, after] = [wall - DAY, wall + DAY].map((near) => wall - zoneAt(zone, near)[0]);
    return toWall(after, zone) === wall ? after : before;
  };

  /** Year, month from 0, day, hour, minute, second and millisecond. */
  const partsOf = (wall) => {
    const date = new Date(wall);
    return ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"].map((name) =>
      date[`getUTC${name}`](),
    );
  };
  const wallOf = ([year, month, day, hour = 0, minute = 0, second = 0, milli = 0]) =>
    new Date(0).setUTCFullYear(year, month, day) + ((hour * 60 + minute) * 60 + second) * 1000 + milli;

  const tokens = (layout) =>
    [...String(layout).matchAll(/([a-zA-Z])\1*|'((?:[^']|'')*)'|[^a-zA-Z']+/g)].map(
      ([piece, letter, quoted]) =>
        letter
          ? { letter, width: piece.length }
          : { literal: quoted === undefined ? piece : quoted.replaceAll("''", "'") || "'" },
    );
  const unknown = (letter) => fail("IllegalArgumentException", `Illegal pattern character '${letter}'`);

  /** `isModern` is for java.time, where `S` is a fraction and `u` a year. */
  const format = (layout, wall, zone, isModern) => {
    const [year, month, day, hour, minute, second, milli] = partsOf(wall);
    const weekday = new Date(wall).getUTCDay();
    // A week starts on Sunday, and belongs to the year in which it ends.
    const saturday = wall + (6 - weekday) * DAY;
    const [weekYear] = partsOf(saturday);
    const numbers = {
      y: year > 0 ? year : 1 - year,
      Y: weekYear,
      w: Math.floor((saturday - wallOf([weekYear, 0, 1])) / DAY / 7) + 1,
      u: isModern ? year : weekday || 7,
      M: month + 1,
      d: day,
      D: Math.floor((wall - wallOf([year, 0, 1])) / DAY) + 1,
      H: hour,
      k: hour || 24,
      K: hour % 12,
      h: hour % 12 || 12,
      m: minute,
      s: second,
      S: milli,
    };
    const written = ({ literal, letter, width }) => {
      if (!letter) return literal;
      if (letter === "E" || (letter === "M" && width > 2))
        return (letter === "E" ? DAYS[weekday] : MONTHS[month]).slice(0, width > 3 ? 9 : 3);
      if (letter === "a") return hour < 12 ? "AM" : "PM";
      if (letter === "S" && isModern)
        return String(milli).padStart(3, "0").padEnd(width, "0").slice(0, width);
      if (letter in numbers)
        return String(
          "yYu".includes(letter) && width === 2 ? numbers[letter] % 100 : numbers[letter],
        ).padStart(width, "0");
      if (!"zZXx".includes(letter)) unknown(letter);
      const [offset, abbreviation] = zoneAt(zone, toInstant(wall, zone));
      if (letter === "z" || (letter === "X" && !offset)) return letter === "z" ? abbreviation : "Z";
      const clock = (offset < 0 ? "-" : "+") + format("HH:mm", Math.abs(offset));
      return letter === "Z" || width === 2 ? clock.replace(":", "") : clock.slice(0, width === 1 ? 3 : 6);
    };
    return tokens(layout).map(written).join("");
  };

  const POSITIONS = { y: 0, Y: 0, u: 0, M: 1, d: 2, D: 2, H: 3, k: 3, K: 3, h: 3, m: 4, s: 5, S: 6 };

  /** Gives the wall time, and the zone if the text has one. A lenient reading takes February 31, and ignores what follows. */
  const parse = (layout, value, { isLenient = true, isModern = false } = {}) => {
    const [all, parts] = [tokens(layout), [1970, 0, 1, 0, 0, 0, 0]];
    const refuse = () =>
      fail(isModern ? "DateTimeParseException" : "ParseException", `Unparseable date: "${value}"`);
    let [rest, zone, isAfternoon, isTwelveHours] = [String(value), undefined, false, false];
    const take = (expression) => {
      const [found] = expression.exec(rest) ?? refuse();
      rest = rest.slice(found.length);
      return found;
    };
    const named = (names) => {
      const word = take(/^[a-z]{3,}/i).toLowerCase();
      const index = names.findIndex((name) => name.toLowerCase().startsWith(word));
      return index < 0 ? refuse() : index;
    };
    const isNumeric = ({ letter, width } = {}) => letter in POSITIONS && !(letter === "M" && width > 2);
    for (const [index, token] of all.entries()) {
      const { literal, letter, width } = token;
      if (!letter) rest = rest.startsWith(literal) ? rest.slice(literal.length) : refuse();
      else if (isNumeric(token)) {
        const most = isNumeric(all[index + 1]) ? width : 10;
        // A lenient reading takes a hyphen for a minus.
        const negative = isLenient && most > 1 ? `|-\\d{1,${most - 1}}` : "";
        const digits = take(new RegExp(`^ *(?:\\d{1,${most}}${negative})`));
        const number = letter === "S" && isModern ? Math.floor(Number(`0.${digits}`) * 1000) : Number(digits);
        const first = isModern ? 2000 : new Date().getFullYear() - 80;
        const isShortYear = POSITIONS[letter] === 0 && width <= 2 && digits.length === 2;
        parts[POSITIONS[letter]] = isShortYear
          ? first + ((number - (first % 100) + 100) % 100)
          : letter === "M"
            ? number - 1
            : number;
        if ((letter === "h" && number === 12) || (letter === "k" && number === 24)) parts[3] = 0;
        isTwelveHours ||= "hK".includes(letter);
      } else if (letter === "M") parts[1] = named(MONTHS);
      else if (letter === "E") named(DAYS);
      else if (letter === "a") isAfternoon = /p/i.test(take(/^[ap]m/i));
      else zone = "zZXx".includes(letter) ? take(/^(GMT)?[-+]\d\d(:?\d\d)?|^[A-Z]+/) : unknown(letter);
    }
    if (isAfternoon && isTwelveHours) parts[3] += 12;
    // The day of the year overrules the month, and the week's year overrules both.
    const has = (wanted) => all.some(({ letter }) => letter === wanted);
    if (has("D")) parts.splice(0, 3, ...partsOf(wallOf([parts[0], 0, parts[2]])).slice(0, 3));
    if (has("Y") && !isModern) {
      const sunday = 1 - new Date(wallOf([parts[0], 0, 1])).getUTCDay();
      parts.splice(0, 3, ...partsOf(wallOf([parts[0], 0, sunday])).slice(0, 3));
    }
    if ((!isLenient && String(partsOf(wallOf(parts))) !== String(parts)) || (isModern && rest)) refuse();
    return { wall: wallOf(parts), zone: ABBREVIATIONS[zone] ?? zone };
  };

  /** Adds to one of the parts. A day that the new month lacks becomes its last. */
  const shifted = (wall, position, amount) => {
    const parts = partsOf(wall);
    parts[position] += Math.trunc(amount);
    if (position < 2) parts[2] = Math.min(parts[2], partsOf(wallOf([parts[0], parts[1] + 1, 0]))[2]);
    return wallOf(parts);
  };

  mirth.dates = { DAY, MONTHS, DAYS, format, parse, zoneAt, toWall, toInstant, partsOf, wallOf, shifted };
};

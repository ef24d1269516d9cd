// What scripts commonly use of java.time.
(mirth) => {
  const { host } = mirth;
  const { string, provide, fail } = mirth.java;
  const { DAY, format, parse, toWall, toInstant, partsOf, wallOf, shifted } = mirth.dates;
  const CLOCK = "yyyy-MM-dd'T'HH:mm:ss";
  const ISO = /^(\d{4})-(\d\d)-(\d\d)(?:T(\d\d):(\d\d)(?::(\d\d)(\.\d+)?)?)?(Z|[-+]\d\d:\d\d)?(?:\[(.+)\])?$/;

  /** Of any of the classes, which `kind` names. A local one has no zone. */
  class Time {
    constructor(kind, wall, zone) {
      Object.assign(this, { kind, wall: kind === "LocalDate" ? Math.floor(wall / DAY) * DAY : wall, zone });
    }

    format(formatter) {
      return formatter.format(this);
    }

    toLocalDate() {
      return new Time("LocalDate", this.wall);
    }

    toLocalDateTime() {
      return new Time("LocalDateTime", this.wall);
    }

    atStartOfDay(zone) {
      return zone ? new Time("ZonedDateTime", this.wall, String(zone)) : this.toLocalDateTime();
    }

    atZone(zone) {
      return new Time(
        "ZonedDateTime",
        this.zone ? toWall(this.toEpochMilli(), String(zone)) : this.wall,
        String(zone),
      );
    }

    withZoneSameInstant(zone) {
      return this.atZone(zone);
    }

    toInstant(zone = this.zone) {
      return new Time("Instant", toInstant(this.wall, String(zone)), "UTC");
    }

    toEpochMilli() {
      return this.zone ? toInstant(this.wall, this.zone) : this.wall;
    }

    compareTo(other) {
      return Math.sign(this.toEpochMilli() - other.toEpochMilli());
    }

    isBefore(other) {
      return this.compareTo(other) < 0;
    }

    isAfter(other) {
      return this.compareTo(other) > 0;
    }

    isEqual(other) {
      return this.compareTo(other) === 0;
    }

    [Symbol.toPrimitive]() {
      const { kind, wall, zone } = this;
      if (kind === "LocalDate") return format("yyyy-MM-dd", wall);
      const clock = format(
        wall % 1000 ? `${CLOCK}.SSS` : wall % 60_000 || kind === "Instant" ? CLOCK : CLOCK.slice(0, -3),
        wall,
      );
      const region = kind === "ZonedDateTime" && !/^(Z$|[-+])/.test(zone) ? `[${zone}]` : "";
      return clock + (zone ? format("XXX", wall, zone) : "") + region;
    }

    toString() {
      return string(this);
    }
  }

  const UNITS = {
    Years: [0, 1],
    Months: [1, 1],
    Weeks: [2, 7],
    Days: [2, 1],
    Hours: [3, 1],
    Minutes: [4, 1],
    Seconds: [5, 1],
  };
  for (const [unit, [position, factor]] of Object.entries(UNITS)) {
    for (const [verb, sign] of [
      ["plus", 1],
      ["minus", -1],
    ]) {
      Time.prototype[verb + unit] = function (amount) {
        const isElapsed = position > 2 && this.zone;
        const moved = shifted(isElapsed ? this.toEpochMilli() : this.wall, position, sign * factor * amount);
        return new Time(this.kind, isElapsed ? toWall(moved, this.zone) : moved, this.zone);
      };
    }
  }
  for (const [position, name] of ["Year", "MonthValue", "DayOfMonth", "Hour", "Minute", "Second"].entries()) {
    Time.prototype[`get${name}`] = function () {
      return partsOf(this.wall)[position] + (position === 1 ? 1 : 0);
    };
  }

  const parseIso = (text) => {
    const [, year, month, day, hour = 0, minute = 0, second = 0, fraction = 0, offset, region] =
      ISO.exec(text) ?? fail("DateTimeParseException", `Text '${text}' could not be parsed`);
    return {
      wall: wallOf([year, month - 1, day, hour, minute, second, Math.floor(fraction * 1000)].map(Number)),
      zone: region ?? offset,
    };
  };
  const ofPattern = (layout, own) => ({
    format: (given) => {
      const { wall, zone } = own && given.zone ? given.atZone(own) : given;
      return string(format(layout.replace("[.S]", wall % 1000 ? ".SSS" : ""), wall, zone, true));
    },
    withZone: (zone) => ofPattern(layout, String(zone)),
    $parse: (text) => {
      const { wall, zone = own } = layout.includes("[.S]")
        ? parseIso(text)
        : parse(layout, text, { isLenient: false, isModern: true });
      return { wall, zone };
    },
  });

  const classOf = (kind) => {
    const at = (wall, zone) => {
      if (kind.startsWith("Local")) return new Time(kind, wall);
      const time = new Time(
        kind,
        wall,
        String(zone ?? fail("DateTimeParseException", "the text has no zone")),
      );
      return kind === "Instant" ? time.toInstant() : time;
    };
    const ofEpochMilli = (instant, zone = host.zone()) => at(toWall(Number(instant), String(zone)), zone);
    return {
      now: (zone) => ofEpochMilli(Date.now(), zone),
      of: (year, month, ...rest) =>
        year instanceof Time ? at(year.wall, month) : at(wallOf([year, month - 1, ...rest].map(Number))),
      ofEpochMilli,
      ofInstant: (instant, zone) => ofEpochMilli(instant.toEpochMilli(), zone),
      parse: (text, formatter) => {
        const { wall, zone } = formatter ? formatter.$parse(text) : parseIso(text);
        return at(wall, zone);
      },
    };
  };

  const monthsBetween = (from, to) => {
    const [[year, month], [lastYear, lastMonth]] = [partsOf(from.wall), partsOf(to.wall)];
    const months = (lastYear - year) * 12 + lastMonth - month;
    const ahead = to.wall - wallOf([lastYear, lastMonth, 1]) - (from.wall - wallOf([year, month, 1]));
    return months * ahead < 0 ? months - Math.sign(months) : months;
  };
  const every = (length) => ({
    between: (from, to) => Math.trunc((to.toEpochMilli() - from.toEpochMilli()) / length),
  });

  const kinds = ["LocalDate", "LocalDateTime", "ZonedDateTime", "OffsetDateTime", "Instant"];
  provide("java.time", {
    ...Object.fromEntries(kinds.map((kind) => [kind, classOf(kind)])),
    ZoneId: { of: String, systemDefault: () => host.zone() },
    ZoneOffset: { of: String, UTC: "Z" },
    Period: {
      between: (from, to) => ({
        getYears: () => Math.trunc(monthsBetween(from, to) / 12),
        getMonths: () => monthsBetween(from, to) % 12,
      }),
    },
  });
  provide("java.time.temporal", {
    ChronoUnit: {
      YEARS: { between: (from, to) => Math.trunc(monthsBetween(from, to) / 12) },
      MONTHS: { between: monthsBetween },
      DAYS: every(DAY),
      HOURS: every(3_600_000),
      MINUTES: every(60_000),
      SECONDS: every(1000),
    },
  });
  provide("java.time.format", {
    DateTimeFormatter: {
      ofPattern: (layout) => ofPattern(String(layout)),
      BASIC_ISO_DATE: ofPattern("yyyyMMdd"),
      ISO_LOCAL_DATE: ofPattern("yyyy-MM-dd"),
      ISO_LOCAL_DATE_TIME: ofPattern(`${CLOCK}[.S]`),
      ISO_OFFSET_DATE_TIME: ofPattern(`${CLOCK}[.S]XXX`),
      ISO_INSTANT: ofPattern(`${CLOCK}[.S]X`, "UTC"),
    },
  });
  mirth.java.Time = Time;
  mirth.classes.push(Time);
};

// Date, Calendar and SimpleDateFormat, and Mirth's DateUtil.
(mirth) => {
  const { host } = mirth;
  const { string, provide, fail } = mirth.java;
  const { format, parse, zoneAt, toWall, toInstant, partsOf, wallOf, shifted } = mirth.dates;

  const instantOf = (value) => Number(value.getTimeInMillis?.() ?? value.getTime?.() ?? value);
  const formatAt = (layout, value, zone = host.zone()) =>
    string(format(layout, toWall(instantOf(value), zone), zone));

  class JavaDate {
    #instant;

    constructor(instant = Date.now()) {
      this.setTime(instant);
    }

    getTime() {
      return this.#instant;
    }

    setTime(instant) {
      this.#instant = instantOf(instant);
    }

    compareTo(other) {
      return Math.sign(this.#instant - instantOf(other));
    }

    before(other) {
      return this.compareTo(other) < 0;
    }

    after(other) {
      return this.compareTo(other) > 0;
    }

    equals(other) {
      return this.compareTo(other) === 0;
    }

    toInstant() {
      return mirth.java.known.get("java.time.Instant").ofEpochMilli(this.#instant);
    }

    [Symbol.toPrimitive]() {
      return String(formatAt("EEE MMM dd HH:mm:ss z yyyy", this.#instant));
    }

    toString() {
      return string(this);
    }

    static from(instant) {
      return new JavaDate(instant.toEpochMilli());
    }
  }

  for (const [position, name] of ["Year", "Month", "Date", "Hours", "Minutes", "Seconds"].entries()) {
    JavaDate.prototype[`get${name}`] = function () {
      return partsOf(toWall(instantOf(this), host.zone()))[position] - (position ? 0 : 1900);
    };
  }
  JavaDate.prototype.getDay = function () {
    return new Date(toWall(instantOf(this), host.zone())).getUTCDay();
  };

  // JavaScript's own dates, as Rhino writes them.
  const CLOCK = "HH:mm:ss 'GMT'Z (z)";
  for (const [name, layout] of Object.entries({
    toString: `EEE MMM dd yyyy ${CLOCK}`,
    toTimeString: CLOCK,
    toLocaleString: "MMMM d, yyyy h:mm:ss a z",
    toLocaleDateString: "MMMM d, yyyy",
    toLocaleTimeString: "h:mm:ss a z",
  })) {
    Date.prototype[name] = function () {
      if (Number.isNaN(this.getTime())) return "Invalid Date";
      return String(formatAt(layout, this)).replace("GMT+0000", "GMT-0000");
    };
  }

  const timeZone = (id) => ({
    getID: () => string(id),
    getOffset: (instant) => zoneAt(String(id), instant)[0],
    toZoneId: () => String(id),
  });

  class SimpleDateFormat {
    #layout;
    #zone = host.zone();
    #isLenient = true;

    constructor(layout) {
      this.applyPattern(layout);
    }

    /** What a map keeps of it. */
    get $state() {
      return [this.#layout, this.#zone, this.#isLenient];
    }

    applyPattern(layout) {
      this.#layout = String(layout);
    }

    setTimeZone(zone) {
      this.#zone = String(zone.getID());
    }

    setLenient(isLenient) {
      this.#isLenient = isLenient;
    }

    format(date) {
      return formatAt(this.#layout, date, this.#zone);
    }

    parse(text) {
      const { wall, zone = this.#zone } = parse(this.#layout, text, { isLenient: this.#isLenient });
      return new JavaDate(toInstant(wall, zone));
    }
  }

  const FIELDS = {
    YEAR: 1,
    MONTH: 2,
    WEEK_OF_YEAR: 3,
    DATE: 5,
    DAY_OF_MONTH: 5,
    DAY_OF_YEAR: 6,
    DAY_OF_WEEK: 7,
    HOUR: 10,
    HOUR_OF_DAY: 11,
    MINUTE: 12,
    SECOND: 13,
    MILLISECOND: 14,
  };
  /** From a field to its place among a time's parts. */
  const POSITIONS = { 1: 0, 2: 1, 3: 2, 5: 2, 6: 2, 7: 2, 10: 3, 11: 3, 12: 4, 13: 5, 14: 6 };
  const positionOf = (field) =>
    POSITIONS[field] ?? fail("IllegalArgumentException", `Calendar's field ${field} is not available`);

  class Calendar extends JavaDate {
    #zone;

    constructor(...given) {
      super();
      this.#zone = String(given[0]?.getID?.() ?? host.zone());
      if (given.length > 2) this.setTime(toInstant(wallOf(given), this.#zone));
    }

    static getInstance = (zone) => new Calendar(zone);

    /** What a map keeps of it. */
    get $state() {
      return [this.getTimeInMillis(), this.#zone];
    }

    get #wall() {
      return toWall(this.getTimeInMillis(), this.#zone);
    }

    getTimeInMillis() {
      return super.getTime();
    }

    setTimeInMillis(instant) {
      this.setTime(instant);
    }

    getTime() {
      return new JavaDate(this);
    }

    setTimeZone(zone) {
      this.#zone = String(zone.getID());
    }

    get(field) {
      if (field === FIELDS.DAY_OF_WEEK) return new Date(this.#wall).getUTCDay() + 1;
      if (field === FIELDS.WEEK_OF_YEAR)
        fail("IllegalArgumentException", "the week's number is not available");
      const letter = { [FIELDS.DAY_OF_YEAR]: "D", [FIELDS.HOUR]: "K" }[field];
      return letter ? Number(format(letter, this.#wall)) : partsOf(this.#wall)[positionOf(field)];
    }

    getActualMaximum(field) {
      if (field !== FIELDS.DATE)
        fail("IllegalArgumentException", `the maximum of field ${field} is not available`);
      const [year, month] = partsOf(this.#wall);
      return partsOf(wallOf([year, month + 1, 0]))[2];
    }

    set(...given) {
      const parts = partsOf(this.#wall);
      if (given.length > 2) parts.splice(0, given.length, ...given.map(Number));
      else parts[positionOf(given[0])] += given[1] - this.get(given[0]);
      this.setTime(toInstant(wallOf(parts), this.#zone));
    }

    add(field, amount) {
      const [position, count] = [positionOf(field), field === FIELDS.WEEK_OF_YEAR ? amount * 7 : amount];
      if (position > 2) this.setTime(shifted(this.getTimeInMillis(), position, count));
      else this.setTime(toInstant(shifted(this.#wall, position, count), this.#zone));
    }
  }
  Object.assign(Calendar, FIELDS);
  for (const [index, name] of mirth.dates.MONTHS.entries()) Calendar[name.toUpperCase()] = index;
  for (const [index, name] of mirth.dates.DAYS.entries()) Calendar[name.toUpperCase()] = index + 1;

  provide("java.util", {
    Date: JavaDate,
    Calendar,
    GregorianCalendar: Calendar,
    TimeZone: { getTimeZone: timeZone, getDefault: () => timeZone(host.zone()) },
    Locale: { US: "en_US", ENGLISH: "en", ROOT: "" },
  });
  provide("java.text", { SimpleDateFormat });

  const getDate = (layout, text) => new SimpleDateFormat(layout).parse(text);
  mirth.utilities.DateUtil = {
    getDate,
    formatDate: (layout, date) => formatAt(layout, date),
    getCurrentDate: (layout) => formatAt(layout, Date.now()),
    convertDate: (from, to, text) => formatAt(to, getDate(from, text)),
  };
  Object.assign(mirth.java, { JavaDate, Calendar, SimpleDateFormat, timeZone, formatAt });
};

// BigDecimal: an integer, and how many of its digits stand after the point.
(mirth) => {
  const { string, fail, provide } = mirth.java;
  /** In the order of Java's numbers for them. */
  const MODES = ["UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN", "UNNECESSARY"];
  const ten = (power) => 10n ** BigInt(power);
  const size = (integer) => (integer < 0n ? -integer : integer);

  const quotient = (dividend, divisor, mode = MODES.indexOf("UNNECESSARY")) => {
    if (!divisor) fail("ArithmeticException", "/ by zero");
    const [whole, twiceLeft] = [dividend / divisor, size(dividend % divisor) * 2n];
    if (!twiceLeft) return whole;
    const isNegative = dividend < 0n !== divisor < 0n;
    const [isAbove, isHalf] = [twiceLeft > size(divisor), twiceLeft === size(divisor)];
    const goesUp =
      [
        true,
        false,
        !isNegative,
        isNegative,
        isAbove || isHalf,
        isAbove,
        isAbove || (isHalf && whole % 2n !== 0n),
      ][mode] ?? fail("ArithmeticException", "Rounding necessary");
    return goesUp ? whole + (isNegative ? -1n : 1n) : whole;
  };

  class BigDecimal {
    #digits;
    #scale;

    constructor(value, scale) {
      if (typeof value === "bigint") {
        [this.#digits, this.#scale] = [value, scale];
        return;
      }
      // A double is taken with every digit of its binary value.
      const text = typeof value === "number" ? value.toFixed(100).replace(/\.?0+$/, "") : String(value);
      const [, integer, fraction = "", exponent = 0] =
        /^(?=[-+]?\.?\d)([-+]?\d*)(?:\.(\d*))?(?:e([-+]?\d{1,3}))?$/i.exec(text) ??
        fail("NumberFormatException", `For input string: "${text}"`);
      [this.#digits, this.#scale] = [BigInt(integer + fraction), fraction.length - exponent];
    }

    #at(scale, mode) {
      const more = scale - this.#scale;
      return more < 0 ? quotient(this.#digits, ten(-more), mode) : this.#digits * ten(more);
    }

    scale() {
      return this.#scale;
    }

    setScale(scale, mode) {
      return new BigDecimal(this.#at(scale, mode), scale);
    }

    negate() {
      return new BigDecimal(-this.#digits, this.#scale);
    }

    abs() {
      return new BigDecimal(size(this.#digits), this.#scale);
    }

    add(other) {
      const scale = Math.max(this.#scale, other.#scale);
      return new BigDecimal(this.#at(scale) + other.#at(scale), scale);
    }

    subtract(other) {
      return this.add(other.negate());
    }

    multiply(other) {
      return new BigDecimal(this.#digits * other.#digits, this.#scale + other.#scale);
    }

    /** With a scale and a mode, with a mode alone, or exactly. */
    divide(other, ...rounding) {
      const at = (scale, mode) => {
        const shift = scale - this.#scale + other.#scale;
        const [dividend, divisor] = [
          this.#digits * ten(Math.max(shift, 0)),
          other.#digits * ten(Math.max(-shift, 0)),
        ];
        return new BigDecimal(quotient(dividend, divisor, mode), scale);
      };
      if (rounding.length) return at(rounding.length > 1 ? rounding[0] : this.#scale, rounding.at(-1));
      // A quotient that ends needs no more places than its divisor has bits.
      const least = this.#scale - other.#scale;
      return at(least + other.#digits.toString(2).length).#stripped(least);
    }

    #stripped(least) {
      let [digits, scale] = [this.#digits, this.#scale];
      for (; scale > least && digits % 10n === 0n; scale--) digits /= 10n;
      return new BigDecimal(digits, scale);
    }

    stripTrailingZeros() {
      return this.#digits ? this.#stripped(Number.NEGATIVE_INFINITY) : new BigDecimal(0n, 0);
    }

    compareTo(other) {
      return Math.sign(Number(this.subtract(other).#digits));
    }

    equals(other) {
      return other instanceof BigDecimal && this.#scale === other.#scale && this.#digits === other.#digits;
    }

    doubleValue() {
      return Number(`${this.#digits}e${-this.#scale}`);
    }

    intValue() {
      return Math.trunc(this.doubleValue());
    }

    longValue() {
      return this.intValue();
    }

    toJSON() {
      return this.doubleValue();
    }

    toPlainString() {
      const scale = Math.max(this.#scale, 0);
      const digits = String(size(this.#at(scale))).padStart(scale + 1, "0");
      const sign = this.#digits < 0n ? "-" : "";
      return string(sign + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits));
    }

    toString() {
      const exponent = String(size(this.#digits)).length - 1 - this.#scale;
      if (this.#scale >= 0 && exponent >= -6) return this.toPlainString();
      return string(
        `${String(this.#digits).replace(/(\d)(?=\d)/, "$1.")}E${exponent < 0 ? "" : "+"}${exponent}`,
      );
    }

    [Symbol.toPrimitive](hint) {
      return hint === "string" ? String(this.toString()) : this.doubleValue();
    }
  }

  const modes = (prefix) => Object.fromEntries(MODES.map((name, index) => [prefix + name, index]));
  Object.assign(BigDecimal, modes("ROUND_"), {
    valueOf: (value) => new BigDecimal(String(new mirth.java.Boxed(Number(value)))),
    ZERO: new BigDecimal(0n, 0),
    ONE: new BigDecimal(1n, 0),
    TEN: new BigDecimal(10n, 0),
  });
  provide("java.math", { BigDecimal, RoundingMode: modes("") });
  mirth.java.BigDecimal = BigDecimal;
};

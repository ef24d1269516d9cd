// Java's lists, sets and maps.
(mirth) => {
  const { string, given, stored, fail, provide, hash, compare } = mirth.java;

  const same = (a, b) => mirth.plain(a) === mirth.plain(b);
  const ascending = (a, b) => (typeof mirth.plain(a) === "string" ? compare(String(a), String(b)) : a - b);

  /** A HashMap goes through its keys bucket by bucket, and what a channel sends may depend on that. */
  const byBucket = (keys) => {
    if (!keys.every((key) => typeof key === "string")) return keys;
    let size = 16;
    while (keys.length > size * 0.75) size *= 2;
    const buckets = new Map(keys.map((key) => [key, (hash(key) ^ (hash(key) >>> 16)) & (size - 1)]));
    return keys.sort((a, b) => buckets.get(a) - buckets.get(b));
  };

  /** Lets `list[0]` and `map.key` through to `get`, as Rhino does. */
  const indexed = (isKey, put) => {
    function Indexed() {}
    Indexed.prototype = new Proxy(
      {},
      {
        get: (plain, key, own) =>
          typeof key === "symbol" || key in plain || !isKey(own, key)
            ? Reflect.get(plain, key, own)
            : own.get(key),
        set: (_, key, value, own) => own[put](key, value) || true,
      },
    );
    return Indexed;
  };

  class Collection extends indexed((list, key) => /^\d+$/.test(key) && key < list.size(), "set") {
    /** As Java keeps them. */
    $values = [];
    /** Of a view of a map, which takes the entry out of the map too. */
    $onRemoval;

    constructor(start) {
      super();
      if (typeof start === "object") this.addAll(start);
    }

    get $ordered() {
      return this.$values;
    }

    addAll(others) {
      for (const value of [...others]) this.add(value);
      return true;
    }

    containsAll(others) {
      return [...others].every((value) => this.contains(value));
    }

    removeIf(test) {
      return this.toArray().filter((value) => test(value) && this.$drop(value)).length > 0;
    }

    removeAll(others) {
      const all = [...others];
      return this.removeIf((value) => all.some((other) => same(other, value)));
    }

    retainAll(others) {
      const all = [...others];
      return this.removeIf((value) => !all.some((other) => same(other, value)));
    }

    size() {
      return this.$values.length;
    }

    isEmpty() {
      return !this.size();
    }

    indexOf(value) {
      return this.$values.findIndex((own) => same(own, value));
    }

    contains(value) {
      return this.indexOf(value) >= 0;
    }

    $drop(value) {
      const at = this.indexOf(value);
      if (at < 0) return false;
      this.$onRemoval?.(this.$values[at]);
      this.$values.splice(at, 1);
      return true;
    }

    remove(value) {
      return this.$drop(value);
    }

    clear() {
      for (const value of this.$values) this.$onRemoval?.(value);
      this.$values = [];
    }

    toArray() {
      return this.$ordered.map(given);
    }

    forEach(visit) {
      for (const value of this) visit(value);
    }

    iterator() {
      const left = this.toArray();
      let last;
      const next = () => {
        last = left.length ? left.shift() : fail("NoSuchElementException", "there is no next");
        return last;
      };
      return { hasNext: () => left.length > 0, next, remove: () => void this.remove(last) };
    }

    [Symbol.iterator]() {
      return this.toArray().values();
    }

    [Symbol.toPrimitive]() {
      return `[${this.toArray().map(String).join(", ")}]`;
    }

    toString() {
      return string(this);
    }

    toJSON() {
      return this.$ordered;
    }
  }

  class ArrayList extends Collection {
    add(...all) {
      this.$values.splice(all.length > 1 ? all[0] : this.size(), 0, stored(all.at(-1)));
      return true;
    }

    append(value) {
      this.add(value);
      return this;
    }

    get length() {
      return this.size();
    }

    addAll(...all) {
      const at = all.length > 1 ? all[0] : this.size();
      this.$values = this.$values.slice(0, at).concat([...all.at(-1)].map(stored), this.$values.slice(at));
      return true;
    }

    equals(other) {
      return (
        other instanceof ArrayList &&
        other.size() === this.size() &&
        this.$values.every((value, index) => same(value, other.$values[index]))
      );
    }

    get(index) {
      if (!(index in this.$values))
        fail("IndexOutOfBoundsException", `Index ${index} out of bounds for length ${this.size()}`);
      return given(this.$values[index]);
    }

    set(index, value) {
      const old = this.get(index);
      this.$values[index] = stored(value);
      return old;
    }

    remove(key) {
      return typeof key === "number"
        ? this.get(key) && given(this.$values.splice(key, 1)[0])
        : super.remove(key);
    }

    sort(order) {
      this.$values.sort((a, b) => (order ?? ascending)(given(a), given(b)));
    }
  }

  class LinkedHashSet extends Collection {
    add(value) {
      return !this.contains(value) && this.$values.push(stored(value)) > 0;
    }
  }
  class HashSet extends LinkedHashSet {
    get $ordered() {
      return byBucket([...this.$values]);
    }
  }
  class TreeSet extends LinkedHashSet {
    get $ordered() {
      return this.$values.toSorted(ascending);
    }
  }

  const keyOf = (key) => mirth.plain(stored(key));

  class LinkedHashMap extends indexed((map, key) => map.containsKey(key), "put") {
    /** As Java keeps them. */
    $entries = new Map();

    constructor(start) {
      super();
      if (typeof start === "object") this.putAll(start);
    }

    get $keys() {
      return [...this.$entries.keys()];
    }

    get(key) {
      return given(this.$entries.get(keyOf(key)));
    }

    getOrDefault(key, otherwise) {
      return this.containsKey(key) ? this.get(key) : given(stored(otherwise));
    }

    containsKey(key) {
      return this.$entries.has(keyOf(key));
    }

    containsValue(value) {
      return this.values().contains(value);
    }

    put(key, value) {
      const old = given(this.$entries.get(keyOf(key)));
      this.$entries.set(keyOf(key), stored(value));
      return old;
    }

    putIfAbsent(key, value) {
      return this.get(key) ?? this.put(key, value);
    }

    putAll(others) {
      for (const [key, value] of others.$entries ?? Object.entries(others)) this.put(key, value);
    }

    add(key, value) {
      this.put(key, value);
      return this;
    }

    remove(key) {
      const old = this.get(key);
      this.$entries.delete(keyOf(key));
      return old;
    }

    clear() {
      this.$entries.clear();
    }

    size() {
      return this.$keys.length;
    }

    isEmpty() {
      return !this.size();
    }

    keySet() {
      return Object.assign(new LinkedHashSet(this.$keys), { $onRemoval: (key) => this.remove(key) });
    }

    values() {
      const $onRemoval = (value) => this.remove(this.$keys.find((key) => same(this.get(key), value)));
      return Object.assign(new ArrayList(this.$keys.map((key) => this.get(key))), { $onRemoval });
    }

    entrySet() {
      const entry = (key, value = this.get(key)) => ({
        key,
        value,
        getKey: () => key,
        getValue: () => value,
        setValue: (other) => this.put(key, other),
        toString: () => `${key}=${value}`,
      });
      const entries = new ArrayList(this.$keys.map((key) => entry(given(key))));
      return Object.assign(entries, { $onRemoval: ({ key }) => this.remove(key) });
    }

    forEach(visit) {
      for (const { key, value } of this.entrySet()) visit(key, value);
    }

    [Symbol.toPrimitive]() {
      return `{${this.entrySet().toArray().join(", ")}}`;
    }

    toString() {
      return string(this);
    }

    toJSON() {
      return Object.fromEntries(this.$keys.map((key) => [key, this.get(key)]));
    }
  }
  class HashMap extends LinkedHashMap {
    get $keys() {
      return byBucket(super.$keys);
    }
  }
  class TreeMap extends LinkedHashMap {
    get $keys() {
      return super.$keys.sort(ascending);
    }
  }

  class Random {
    constructor(seed) {
      if (seed !== undefined) fail("IllegalArgumentException", "a Random with a seed is not available");
    }

    nextInt(bound) {
      return Math.floor(Math.random() * (bound ?? 2 ** 32)) | 0;
    }

    nextDouble() {
      return Math.random();
    }
  }

  const listOf = (...values) =>
    new ArrayList(values.length === 1 && Array.isArray(values[0]) ? values[0] : values);
  const collections = { ArrayList, LinkedHashSet, HashSet, TreeSet, LinkedHashMap, HashMap, TreeMap };
  provide("java.util", {
    ...collections,
    Collection,
    Random,
    LinkedList: ArrayList,
    Vector: ArrayList,
    List: { of: listOf, [Symbol.hasInstance]: (value) => value instanceof ArrayList },
    Set: { [Symbol.hasInstance]: (value) => value instanceof LinkedHashSet },
    Map: { [Symbol.hasInstance]: (value) => value instanceof LinkedHashMap },
    Arrays: { asList: listOf, toString: (values) => string(new ArrayList(values)) },
    Collections: {
      sort: (list, order) => list.sort(order),
      reverse: (list) => void list.$values.reverse(),
      emptyList: () => listOf(),
      singletonList: (value) => new ArrayList([value]),
    },
    UUID: { randomUUID: () => string(mirth.host.uuid()), fromString: string },
  });
  provide("java.util.concurrent", { ConcurrentHashMap: HashMap });

  mirth.utilities.Lists = { list: (...values) => new ArrayList(values) };
  mirth.utilities.Maps = {
    map: (...pair) => (pair.length > 1 ? new HashMap().add(...pair) : new HashMap(pair[0])),
  };
  Object.assign(mirth.java, collections, { Collection, collections });
};

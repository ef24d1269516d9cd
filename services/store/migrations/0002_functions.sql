-- Functions for users' own queries.

CREATE FUNCTION hl7_timestamp(value text, zone text DEFAULT current_setting('TimeZone'))
RETURNS timestamptz LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
    part text[] := regexp_match(btrim(value),
        '^(\d{4})(?:(0[1-9]|1[0-2])(?:([0-3]\d)(?:([01]\d|2[0-4])(?:([0-5]\d)([0-5]\d(?:\.\d+)?)?)?)?)?)?'
        '(?:([+-])([01]\d|2[0-3]):?([0-5]\d)?|(Z))?(?:\^.*)?$');
    day integer := coalesce(part[3], '1');
    local timestamp;
BEGIN
    IF part IS NULL OR part[1] = '0000' THEN
        RETURN NULL;
    END IF;
    local := make_date(part[1]::integer, coalesce(part[2], '1')::integer, 1) + (day - 1);
    IF extract(day FROM local) <> day THEN
        RETURN NULL;
    END IF;
    local := local + make_interval(hours => coalesce(part[4], '0')::integer,
        mins => coalesce(part[5], '0')::integer, secs => coalesce(part[6], '0')::float8);
    RETURN CASE
        WHEN part[7] IS NOT NULL THEN local AT TIME ZONE (part[7] || part[8] || ':' || coalesce(part[9], '00'))::interval
        WHEN part[10] IS NOT NULL THEN local AT TIME ZONE 'UTC'
        ELSE local AT TIME ZONE zone
    END;
END $$;
COMMENT ON FUNCTION hl7_timestamp IS
    'An HL7 time of any precision, or NULL if it is none. One without an offset is read in the given zone';

-- `delimiters` is MSH-1 and MSH-2. An unknown or unclosed escape stays as typed, as does hex that is not UTF-8.
CREATE FUNCTION heptad_unescape(value text, delimiters text)
RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    mark text := substr(delimiters, 4, 1);
    pieces text[];
    decoded text[];
    meaning text;
    bytes bytea;
    at integer := 2;
BEGIN
    IF mark = '' OR strpos(value, mark) = 0 THEN
        RETURN value;
    END IF;
    pieces := string_to_array(value, mark);
    decoded := pieces[1:1];
    WHILE at <= cardinality(pieces) LOOP
        meaning := NULL;
        IF at = cardinality(pieces) THEN
            NULL;
        ELSIF pieces[at] IN ('F', 'S', 'R', 'E', 'T', 'P') THEN
            meaning := nullif(substr(delimiters, strpos('FSRETP', pieces[at]), 1), '');
        ELSIF pieces[at] = '.br' THEN
            meaning := E'\n';
        ELSIF pieces[at] ~ '^X([0-9A-Fa-f]{2})+$' THEN
            bytes := decode(regexp_replace(substr(pieces[at], 2), '00|(..)', '\1', 'g'), 'hex');
            -- Catching the error for bytes that are not UTF-8 would rule out parallel queries.
            IF encode(bytes, 'hex') ~ ('^([0-7].|(c[2-9a-f]|d.)[89ab].|(e0[ab].|e[1-9a-cef][89ab].|ed[89].)[89ab].'
                '|(f0[9ab].|f[1-3][89ab].|f48.)([89ab].){2})*$') THEN
                meaning := convert_from(bytes, 'UTF8');
            END IF;
        END IF;
        IF meaning IS NULL THEN
            decoded := array_append(decoded, mark || pieces[at]);
            at := at + 1;
        ELSE
            decoded := array_append(decoded, meaning || pieces[at + 1]);
            at := at + 2;
        END IF;
    END LOOP;
    RETURN array_to_string(decoded, '');
END $$;

CREATE FUNCTION hl7_values(message text, path text)
RETURNS TABLE (idx integer, occurrence integer, repetition integer, value text)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $$
DECLARE
    step text[] := regexp_match(upper(btrim(path)),
        '^([A-Z0-9]{3})(?:\[([1-9]\d*)\])?-([1-9]\d*)(?:\[([1-9]\d*)\])?(?:\.([1-9]\d*)(?:\.([1-9]\d*))?)?$');
    separator text := substr(message, 4, 1);
    encoding text := split_part(split_part(message, E'\r', 1), separator, 2);
    is_header boolean := step[1] = 'MSH';
    segment text;
    field text;
BEGIN
    IF step IS NULL THEN
        RAISE EXCEPTION '"%" is not a path such as PID-3[2].1', path USING ERRCODE = 'invalid_parameter_value';
    END IF;
    idx := 0;
    occurrence := 0;
    FOREACH segment IN ARRAY string_to_array(message, E'\r') LOOP
        segment := ltrim(rtrim(segment, ' '), E' \t');
        CONTINUE WHEN segment !~ '^[A-Za-z][A-Za-z0-9]{2}' OR substr(segment, 4, 1) NOT IN (separator, '');
        idx := idx + 1;
        CONTINUE WHEN upper(left(segment, 3)) <> step[1];
        occurrence := occurrence + 1;
        CONTINUE WHEN occurrence <> step[2]::integer;
        repetition := 0;
        IF is_header AND step[3]::integer <= 2 THEN
            repetition := 1;
            value := CASE step[3] WHEN '1' THEN separator ELSE encoding END;
            RETURN NEXT;
            CONTINUE;
        END IF;
        field := split_part(segment, separator, step[3]::integer + 1 - is_header::integer);
        FOREACH value IN ARRAY string_to_array(field, substr(encoding, 2, 1)) LOOP
            repetition := repetition + 1;
            CONTINUE WHEN repetition <> step[4]::integer;
            value := split_part(value, substr(encoding, 1, 1), coalesce(step[5], '1')::integer);
            value := split_part(value, substr(encoding, 4, 1), coalesce(step[6], '1')::integer);
            value := nullif(heptad_unescape(value, separator || encoding), '');
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;
COMMENT ON FUNCTION hl7_values IS 'A row for each occurrence and repetition of a path in an HL7Message';

CREATE FUNCTION hl7_value(message text, path text)
RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (
    SELECT value FROM hl7_values(message, path)
    WHERE (occurrence = 1 OR path LIKE '%]-%') AND (repetition = 1 OR path LIKE '%-%]%')
);
COMMENT ON FUNCTION hl7_value IS 'The value at a path in an HL7Message, such as OBX[2]-5 or PID-3[2].1';

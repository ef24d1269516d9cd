-- hl7_values reads a segment together with the ADD segments that continue it.
--
-- It has its own search path, since pg_restore runs with an empty one and must be able to build an index on it.

CREATE OR REPLACE FUNCTION hl7_values(message text, path text)
RETURNS TABLE (idx integer, occurrence integer, repetition integer, value text)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $$
DECLARE
    step text[] := regexp_match(upper(btrim(path)),
        '^([A-Z0-9]{3})(?:\[([1-9]\d*)\])?-([1-9]\d*)(?:\[([1-9]\d*)\])?(?:\.([1-9]\d*)(?:\.([1-9]\d*))?)?$');
    separator text := substr(message, 4, 1);
    encoding text := split_part(split_part(message, E'\r', 1), separator, 2);
    is_header boolean := step[1] = 'MSH';
    lines text[] := string_to_array(message, E'\r');
    next_line integer;
    segment text;
    field text;
BEGIN
    IF step IS NULL THEN
        RAISE EXCEPTION '"%" is not a path such as PID-3[2].1', path USING ERRCODE = 'invalid_parameter_value';
    END IF;
    idx := 0;
    occurrence := 0;
    FOR line IN 1 .. cardinality(lines) LOOP
        segment := ltrim(rtrim(lines[line], ' '), E' \t');
        CONTINUE WHEN segment !~ '^[A-Za-z][A-Za-z0-9]{2}' OR substr(segment, 4, 1) NOT IN (separator, '');
        idx := idx + 1;
        CONTINUE WHEN upper(left(segment, 3)) <> step[1];
        occurrence := occurrence + 1;
        CONTINUE WHEN occurrence <> step[2]::integer;
        segment := ltrim(lines[line], E' \t');
        next_line := line + 1;
        WHILE step[1] NOT IN ('ADD', 'MSH') AND starts_with(lines[next_line], 'ADD' || separator) LOOP
            segment := segment || substr(lines[next_line], 5);
            next_line := next_line + 1;
        END LOOP;
        segment := rtrim(segment, ' ');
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

DO $$ BEGIN
    EXECUTE format('ALTER FUNCTION hl7_values SET search_path = %I, pg_temp', current_schema());
END $$;

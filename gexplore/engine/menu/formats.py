"""Texts in common formats. Which of them suits a parameter is for a policy to judge."""

FORMATS = (
    *("0", "1", "-7", "42", "1.5", "-2.5e3", "1,234,567", "0x1F", "0b101", "1/3", "50%", "$9.99"),
    *("1234567890", "1234567890123", "true", "false", "null", "yes", "NaN", "10 kB", "1h30m"),
    *("2021-03-04", "2021-03-04T05:06:07.8+01:00", "12:30:45", "03/04/2021", "4 March 2021 5pm"),
    *("Thu, 04 Mar 2021 05:06:07 GMT", "P1Y2M3DT4H", "%Y-%m-%d", "*/5 1 * * 2", "1.2.3"),
    *("1.2.3-rc.1+b5", "https://me:pw@example.org:8080/a/b.c?d=e&f=%20#g", "example.org"),
    *("Ann Lee <ann@example.org>", "ann@example.org", "10.0.0.1", "10.0.0.0/8", "fe80::1"),
    *("00:1a:2b:3c:4d:5e", "123e4567-e89b-12d3-a456-426614174000", "/a/../b/c.txt", "*.py"),
    *("text/plain; charset=utf-8", "utf-8", "en_GB", "#ff8800", "YWJjZA==", "snake_case_name"),
    *("CamelCaseName", "UPPER", "The quick brown fox. It jumps, twice!", "one\ntwo\n\n  three\n"),
    *("a\tb\r\n", "  padded  ", "Ünï çödé ß", "日本語", "a,b,c\n1,2,3\n", "a=1", "a: b", "[a]"),
    *('{"a": [1, 2.5, "b"], "c": {}}', "[1, [2], 3]", "(a (b 1))", '"a\\n\\u00e9"', "'a b'"),
    *('<a b="c">d &amp; <e/></a>', "f(a, 1) + b * 2", "a.b[0]", "{a} {0:>5}", "%s %d", "{{ a }}"),
    *("# a\n", "/* a */", "- a\n- b\n", "--flag=1", "^(a|b)+$", "\0" * 32, "\1" * 32),
)

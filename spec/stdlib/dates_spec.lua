local dates = require("sinter.dates")

local function format_local_day(text)
  return dates.format(dates.truncate(dates.parse(text), "day", "Europe/Paris"))
end

describe("sinter.dates", function()
  it("agrees with the C library on random times from 1900 to 2400", function()
    math.randomseed(5)
    for _ = 1, 20000 do
      local seconds = math.random(-25567, 157000) * 86400 + math.random(0, 86399)
      local text = os.date("!%Y-%m-%dT%H:%M:%SZ", seconds)
      assert.equal(text, dates.format(seconds))
      assert.equal(seconds, dates.parse(text))
      assert.equal(tonumber(os.date("!%u", seconds)), dates.fields(seconds).weekday)
    end
  end)

  it("reads each spelling of one instant", function()
    local noon = dates.parse("2024-02-29") + 12 * 3600
    local spellings = { "T12:00", " 12:00:00", "t12:00:00z", "T14:00+02", "T06:30:00-0530" }
    for _, time in ipairs(spellings) do
      assert.equal(noon, dates.parse("2024-02-29" .. time))
    end
    assert.equal(noon + 0.25, dates.parse("2024-02-29T13:00:00,250+01:00"))
  end)

  it("parses an integer as its digits", function()
    assert.equal(dates.parse("2026-03-01"), dates.tryParse(20260301))
    assert.equal(dates.parse("2026-03-01"), dates.parse(202603, "yyyyMM"))
    assert.equal(dates.parse("2026-03-01T09:30:05"), dates.parse(20260301093005, "yyyyMMddHHmmss"))
    for _, number in ipairs({ 20260301.5, -20260301, 20260230, 1772357400, math.huge }) do
      assert.is_nil(dates.tryParse(number))
    end
  end)

  it("rejects what is not a date", function()
    local wrong = { "", "2023-02-29", "2100-02-29", "2026-13-01", "01/02/2026", "26-01-01", 5 }
    for _, time in ipairs({ "x", "T", "T24:00", "T10:60", "T10:00+1", "T10:00Z ", "T10:00:00." }) do
      wrong[#wrong + 1] = "2026-01-01" .. time
    end
    for _, text in ipairs(wrong) do
      assert.is_nil(dates.tryParse(text))
      assert.matches("is not an ISO date", (select(2, pcall(dates.parse, text))))
    end
  end)

  it("rejects what is not a time", function()
    for _, name in ipairs({ "fields", "formatDate", "format", "truncate" }) do
      assert.matches("use dates.parse", (select(2, pcall(dates[name], "2026-01-01", "day"))))
      assert.matches("must be a number of seconds", (select(2, pcall(dates[name], 0 / 0, "day"))))
    end
  end)

  it("truncates to each unit", function()
    local starts = {
      minute = "2026-03-01T09:30",
      day = "2026-03-01",
      week = "2026-02-23",
      month = "2026-03-01",
      year = "2026-01-01",
    }
    for unit, start in pairs(starts) do
      assert.equal(dates.parse(start), dates.truncate(dates.parse("2026-03-01T09:30:15"), unit))
    end
  end)

  local function assert_fails(expected, f, ...)
    local is_ok, message = pcall(f, ...)
    assert.is_false(is_ok)
    assert.matches(expected, message, 1, true)
  end

  it("reads the unambiguous spellings without a pattern", function()
    for _, text in ipairs({
      "2026-03-01 09:30:00 UTC",
      "2026-03-01 10:30:00 +0100",
      "2026-03-01 10:30:00 +0100 CET",
      "2026-03-01 10:30 Europe/Paris",
      "2026-03-01T10:30+01:00[Europe/Paris]",
      "2026/3/1 9:30 AM",
      "2026-3-1 9:30 pm +12",
      "20260301T093000Z",
      "Sun, 01 Mar 2026 09:30:00 GMT",
      "01-MAR-2026 09:30",
      "01/Mar/2026:04:30:00 -0500",
      "March 1, 2026, 9:30 AM",
      "Sun Mar 1 10:30:00 2026 +0100",
      "Sun Mar  1 09:30:00 UTC 2026",
      "Sun Mar 01 2026 10:30:00 GMT+0100 (Central European Standard Time)",
    }) do
      assert.equal(1772357400, dates.tryParse(text), text)
    end
  end)

  it("does not guess an ambiguous or inconsistent spelling", function()
    for _, text in ipairs({
      "1 Mar 26",
      "03-01-2026",
      "2026-03/01",
      "Mon, 01 Mar 2026",
      "2026-03-01 09:30 CST",
      "2026-03-01 13:30 PM",
      "2026-03-01 09:30 Europe/Atlantis",
      "2026-03-01 09:30+01:00 PM",
      "1772357400",
    }) do
      assert.is_nil(dates.tryParse(text), text)
    end
  end)

  it("formats each pattern letter", function()
    local seconds = dates.parse("2026-03-01T00:05:09.012345+05:30")
    for pattern, expected in pairs({
      ["G y yy yyyyy"] = "AD 2026 26 02026",
      ["M MM MMM LLLL"] = "3 03 Mar March",
      ["d dd D DDD F"] = "1 01 60 060 1",
      ["Q QQ QQQ qqqq"] = "1 01 Q1 1st quarter",
      ["E EEEE"] = "Sun Sunday",
      ["H k h K a"] = "0 24 12 0 AM",
      ["m:ss.S SSS SSSSSSSSS"] = "5:09.0 012 012345000",
      ["X XX XXX x Z ZZZZ ZZZZZ"] = "+0530 +0530 +05:30 +0530 +0530 GMT+05:30 +05:30",
      ["O VV z"] = "GMT+5:30 Asia/Kolkata IST",
      ["h 'o''clock'[ a]''"] = "12 o'clock AM'",
    }) do
      assert.equal(expected, dates.format(seconds, pattern, "Asia/Kolkata"))
    end
    assert.equal("Z +00 +0000 GMT", dates.format(0, "X x Z O"))
  end)

  it("parses what it formats, for random times, patterns and zones", function()
    math.randomseed(13)
    local zones = { "UTC", "-03:30", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu" }
    local patterns = {
      "yyyyMMddHHmmssSSSXXXXX",
      "EEEE, MMMM d, y G h:m:s.SSSSSS a OOOO",
      "yyyy-DDD k:mm:ss[.SSS] xxxxx VV",
      "d MMM yyyy K:mm:ss.SSS a z",
    }
    for _ = 1, 5000 do
      local seconds = math.random(0, 100000) * 86400 + math.random(0, 86400 * 8 - 1) / 8
      local pattern, zone = patterns[math.random(#patterns)], zones[math.random(#zones)]
      local text = dates.format(seconds, pattern, zone)
      assert.equal(seconds, dates.parse(text, pattern, zone), text)
      assert.equal(seconds, dates.parse(dates.format(seconds, nil, zone)))
    end
  end)

  it("parses optional sections and defaults, and validates fields", function()
    assert.equal(dates.parse("2026-03-01"), dates.parse("3/26", "M/yy[ HH:mm]"))
    assert.equal(dates.parse("2026-01-03T09:30"), dates.parse("3/1/2026 930", "d/M/y[ Hmm]"))
    assert.is_nil(dates.tryParse("2/30/2026", "M/d/y"))
    assert.is_nil(dates.tryParse("3/1/2026", "MM/dd/yyyy"))
    assert.is_nil(dates.tryParse("3/1/2026 ", "M/d/yyyy"))
    assert.is_nil(dates.tryParse("2026 366", "yyyy D"))
    assert.is_nil(dates.tryParse("13 AM", "H a"))
    assert_fails('"x" is not a date with the pattern "M/d/y"', dates.parse, "x", "M/d/y")
  end)

  it("resolves gaps and overlaps as java.time does", function()
    local zone = "America/New_York"
    for text, expected in pairs({
      ["2026-03-08 02:30"] = "2026-03-08T03:30:00-04:00",
      ["2026-11-01 01:30"] = "2026-11-01T01:30:00-04:00",
      ["2026-11-01 01:30 EST"] = "2026-11-01T01:30:00-05:00",
      ["2026-11-01 01:30Z"] = "2026-10-31T21:30:00-04:00",
    }) do
      assert.equal(expected, dates.format(dates.parse(text, nil, zone), nil, zone))
    end
  end)

  it("truncates in a zone", function()
    for _, case in ipairs({
      { "2026-11-01T01:30-05:00", "hour", "America/New_York", "2026-11-01T01:00-05:00" },
      { "2026-11-01T01:30-05:00", "day", "America/New_York", "2026-11-01T00:00-04:00" },
      { "2018-11-04T12:00-02:00", "day", "America/Sao_Paulo", "2018-11-04T01:00-02:00" },
      { "2026-05-20T10:10+05:30", "hour", "Asia/Kolkata", "2026-05-20T10:00+05:30" },
      { "2026-06-30T23:00Z", "quarter", "Europe/Paris", "2026-07-01T00:00+02:00" },
    }) do
      assert.equal(dates.parse(case[4]), dates.truncate(dates.parse(case[1]), case[2], case[3]))
    end
    assert.equal("1969-12-31", dates.formatDate(0, "America/New_York"))
  end)

  it("rejects an invalid pattern, zone or extra argument", function()
    for pattern, expected in pairs({
      ["YYYY-MM-dd"] = "'Y' is not a pattern letter",
      ["%d/%m/%y"] = "strftime",
      ["yyyy-mm-dd"] = "no month",
      ["hh:mm"] = "no AM or PM",
      ["ddd"] = "count of 3",
      ["yyyy 'at"] = "not closed",
      ["yyyy]"] = "no matching",
      ["yyyy Q"] = "only for formatting",
      ["Europe/Paris"] = "third argument",
    }) do
      assert_fails(expected, dates.tryParse, nil, pattern)
    end
    for _, zone in ipairs({ "Europe/Atlantis", "Europe", "localtime", "../UTC", "", "UTC\0" }) do
      assert_fails("unknown time zone", dates.fields, 0, zone)
    end
    assert_fails("the zone must be a name", dates.formatDate, 0, false)
    assert_fails("the pattern must be a string", dates.format, 0, {})
    assert_fails("extra argument 1", dates.parse, "2026-03-01", nil, nil, 1)
    assert_fails("extra argument 1", dates.tryParse, "2026-03-01", nil, nil, 1)
    assert_fails("extra argument 1", dates.format, 0, nil, nil, 1)
    assert_fails("extra argument 1", dates.formatDate, 0, nil, 1)
    assert_fails("extra argument 1", dates.fields, 0, nil, 1)
    assert_fails("extra argument 1", dates.truncate, 0, "day", nil, 1)
  end)

  it("leaves a closure stateless, so that it can be optimised", function()
    assert.is_true(require("sinter.analysis.purity").is_stateless(format_local_day))
  end)

  it("runs in tasks, also as the closure itself", function()
    local hours = sc:parallelize({ "1970-01-01", "x", "2 Jul 1970 12:00" }, 2)
      :filterMap(dates.tryParse)
      :map(dates.format)
      :map(dates.parse)
      :map(function(seconds)
        return dates.fields(seconds, "America/New_York").hour
      end)
    assert.same({ 19, 8 }, hours:collect())
  end)
end)

import { expect, test } from "vitest";
import { parseAmount } from "../../../src/text/amounts.ts";

const parseTokens = (text) => parseAmount(text, "tokens");
const parseBytes = (text) => parseAmount(text, "bytes");
const parsePercent = (text) => parseAmount(text, "percent");

test.each(["400000", "400,000", "400_000", "400 000", "400\u202f000", "400k", " 400 K ", "0.4m", "400k tokens"])(
	"reads %j as 400,000 tokens",
	(text) => expect(parseTokens(text)).toBe(400_000),
);

test.each([
	"",
	"0",
	"-5",
	"400.000",
	"1,5m",
	"40,00",
	"4e5",
	"0x10",
	"400kb",
	"95%",
	"1 2",
	"9".repeat(18),
	"Infinity",
])("refuses %j as tokens, with an example", (text) => expect(() => parseTokens(text)).toThrow(/such as 400000/));

test.each([
	["4mb", 4_000_000],
	["4.5 MB", 4_500_000],
	["1.1m", 1_100_000],
	["512KiB", 524_288],
	["4,000,000 bytes", 4_000_000],
])("reads %j as %i bytes", (text, bytes) => expect(parseBytes(text)).toBe(bytes));

test.each(["0mb", "4,5mb", "4 apples", "4.5"])("refuses %j as bytes", (text) => {
	expect(() => parseBytes(text)).toThrow(/such as 4000000/);
});

test("reads percentages from 1 to 100", () => {
	expect(["1", "95%", "87.5 %", "100"].map(parsePercent)).toEqual([1, 95, 87.5, 100]);
	for (const text of ["0", "0.95", "101", "95k", ""]) expect(() => parsePercent(text)).toThrow(/from 1 to 100/);
});

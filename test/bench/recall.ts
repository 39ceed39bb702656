/** How often and how fast `recall` finds a detail in old tool output: `node test/bench/recall.ts [session.jsonl…]`. */
import { createHash } from "node:crypto";
import { Archive } from "../../src/kit/recall/archive.ts";
import { readSession } from "../../src/library/read-session.ts";
import { SessionBuilder } from "../bed/sessions/builder.ts";
import { generateSession } from "../bed/sessions/generate.ts";
import { threadCpuMs, underLoad } from "./load.ts";

const SERVICES = ["billing", "search", "auth", "orders", "reports", "inbox"];
const KOREAN = ["결제", "검색", "인증", "주문", "보고서", "알림"];
const CHINESE = ["支付", "搜索", "认证", "订单", "报表", "通知"];
const SAMPLED_LINES = 200;

const hash = (seed: unknown) => createHash("sha1").update(String(seed)).digest("hex");
const pick = <Item>(items: Item[], seed: unknown) => items[Number.parseInt(hash(seed).slice(0, 8), 16) % items.length];

/** A line to plant, then queries for it. Each is planted for every service, so it has five near misses. */
function detailsFor(service: string, n: number): [kind: string, line: string, ...queries: string[]][] {
	const name = service[0].toUpperCase() + service.slice(1);
	const file = `${service}-ledger.ts`;
	const path = `packages/${service}/src/migrations/${file}`;
	const variable = `${service.toUpperCase()}_POOL_TIMEOUT_MS`;
	const sha = hash(service);
	return [
		["path", `warning: ${path}:${40 + n} is deprecated`, path, file, `deprecated migration ${service}`],
		[
			"identifier",
			`    at reconcile${name}Snapshot (worker.js:${90 + n}:7)`,
			`reconcile${name}Snapshot`,
			`reconcile ${service} snapshot stack trace`,
		],
		["setting", `${variable}=${7300 + n}`, variable, `what was the ${service} pool timeout`],
		[
			"error",
			`Error: connect ECONNREFUSED ${service}-db:${5440 + n}`,
			`ECONNREFUSED ${service}-db`,
			`${service} db connection refused error ECONNREFUSED`,
		],
		[
			"common words",
			`the ${service} cache is not ready for the next test`,
			`"${service} cache is not ready"`,
			`${service} cache not ready`,
		],
		["commit", `${sha} Revert the ${service} rollout`, sha.slice(0, 7), `commit that reverted ${service} rollout`],
		["Korean", `${KOREAN[n]} 서버의 인증서가 ${n + 2}일 뒤에 만료됩니다`, `${KOREAN[n]} 서버 인증서 만료`],
		["Chinese", `错误：${CHINESE[n]}服务的数据库连接池已耗尽，等待${n + 2}秒`, `${CHINESE[n]}服务 连接池耗尽`],
	];
}

function outputBlocks(entries) {
	return entries
		.filter((entry) => entry.message?.role === "toolResult")
		.flatMap((entry) => entry.message.content.filter((block) => block.text?.length > 400));
}

function plant(entries) {
	const blocks = outputBlocks(entries);
	return SERVICES.flatMap(detailsFor).flatMap(([kind, line, ...queries]) => {
		const block = pick(blocks, line);
		const lines = block.text.split("\n");
		block.text = lines.toSpliced(lines.length >> 1, 0, line).join("\n");
		return queries.map((query) => ({ kind, line: line.trim(), query }));
	});
}

/** Lines that the session has anyway, each asked for by its three longest words, out of order. */
function sample(entries) {
	const wordsOf = (line: string) => [...new Set(line.match(/[\p{L}\p{N}_]{3,}/gu))];
	const lines = outputBlocks(entries)
		.flatMap((block) => block.text.split("\n"))
		.map((line) => line.trim())
		.filter((line) => line.length < 200 && !/\p{Cc}/u.test(line) && wordsOf(line).length >= 5);
	return Array.from({ length: lines.length > 0 ? SAMPLED_LINES : 0 }, (_, n) => {
		const line = pick(lines, n);
		const longest = wordsOf(line).sort((a, b) => b.length - a.length);
		return { line, query: longest.slice(0, 3).join(" ") };
	});
}

function generated(messages: number) {
	const session = new SessionBuilder();
	for (let seed = 1; session.entries.length < messages; seed++) {
		generateSession({ tokens: session.tokens + 20_000, seed }, session);
	}
	return session.entries;
}

function spread(times: number[]) {
	const sorted = times.toSorted((a, b) => a - b);
	const at = (share: number) => Number(sorted[Math.floor((sorted.length - 1) * share)].toFixed(1));
	return { median: at(0.5), p95: at(0.95), longest: at(1) };
}

async function measure(name: string, entries, sampled) {
	const planted = plant(entries);
	const branch = [...entries, { type: "compaction", id: "end", firstKeptEntryId: "end", summary: "" }];
	const archive = new Archive();
	const indexing = await underLoad(() => archive.search(branch, "first", 1));
	const times: number[] = [];
	const cpuTimes: number[] = [];
	const missesOf = async (cases) => {
		const misses: string[] = [];
		for (const { line, query } of cases) {
			const [startedAt, startedAtCpu] = [performance.now(), threadCpuMs()];
			const firstFive = await archive.search(branch, query, 1);
			times.push(performance.now() - startedAt);
			cpuTimes.push(threadCpuMs() - startedAtCpu);
			if (!firstFive.includes(line)) misses.push(query);
		}
		return misses;
	};
	const misses = await missesOf(planted);
	const sampledMisses = await missesOf(sampled);
	return {
		name,
		messages: entries.filter(({ type }) => type === "message").length,
		planted: { queries: planted.length, found: planted.length - misses.length, misses },
		sampled: { queries: sampled.length, found: sampled.length - sampledMisses.length },
		queryMs: spread(times),
		queryCpuMs: spread(cpuTimes),
		indexing,
	};
}

/** A detail counts as found if the excerpts of the first five hits show its whole line. The files are not changed. */
export async function benchRecall({ messages = 10_000, files = [] as string[] } = {}) {
	const results = [await measure("generated", generated(messages), [])];
	for (const file of files) {
		const { entries } = await readSession(file);
		results.push(await measure(file, entries, sample(entries)));
	}
	return results;
}

if (import.meta.main) console.log(JSON.stringify(await benchRecall({ files: process.argv.slice(2) }), null, 2));

/** Recognises a message that only tells the agent to go on. */

const GO_ON = `continue|continue working|continue the task|go on|keep going|keep working|carry on|proceed|resume
|continua|continuar|continúa|continúe|sigue|seguir|prosigue|adelante|prossiga|segue|prosegui|vai avanti|avanti
|continuez|continuer|poursuis|vas y|weiter|mach weiter|weitermachen|fortfahren|ga door|ga verder|doorgaan
|fortsätt|fortsæt|fortsett|jatka|kontynuuj|dalej|pokračuj|folytasd|continuă|devam|devam et|lanjut|lanjutkan|tiếp tục
|продолжай|продолжи|продолжить|продолжайте|дальше|продовжуй|далі|συνέχισε|המשך|تابع|استمر|أكمل|ادامه بده|जारी रखो|जारी रखें
|ทำต่อ|继续|继续吧|繼續|続けて|続けてください|続行|続き|계속|계속해|계속해줘|계속 해줘|계속해 줘|계속하세요|계속 진행|계속 진행해|진행해|진행해줘`;
const POLITE =
	"please|pls|ok|okay|now|por favor|per favore|s il te plaît|s il vous plaît|bitte|proszę|пожалуйста|lütfen|请|請";
const BARE = new RegExp(`^(?:(?:${POLITE}) ?){0,2}(?:${GO_ON.replaceAll("\n", "")})(?: ?(?:${POLITE}))?$`, "u");
const LONGEST = 60;

/** True for "continue", "Sigue, por favor." or "继续", and false once the message says anything more. */
export function isBareContinue(text: string): boolean {
	const trimmed = text.trim();
	if (trimmed.length > LONGEST) return false;
	const words = trimmed
		.normalize("NFC")
		.toLowerCase()
		.replace(/[\p{P}\s]+/gu, " ");
	return BARE.test(words.trim());
}

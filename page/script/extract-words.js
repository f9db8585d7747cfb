// The words of paging controls and counts, and numbers in any script.

/** @param {string} words With commas between them. */
const anyOf = (words) => `(?:${words.normalize("NFC").split(/,\s*/).join("|")})`;

/** The languages that the lists below cover. */
export const KNOWN_LANGUAGES =
  /^(|en|de|fr|es|pt|it|nl|sv|da|n[obn]|fi|pl|cs|sk|hu|ro|tr|el|ru|uk|bg|ar|fa|he|hi|th|vi|id|ms|ja|zh|ko)(-|$)/i;

const PAGE =
  anyOf(`pages?, seite, p[aá]gina, pagin[aă], sida, side, sivu, stron[ay], str[aá]n(?:k)?a,
  oldal, sayfa, σελίδα, страница, сторінка, الصفحة, صفحة, صفحه, עמוד, דף, पृष्ठ, पेज, หน้า, trang,
  halaman, の?ページへ?, 页, 頁, 페이지`);

const NEXT = anyOf(`next, older, forward, weiter, vor, vorwärts, nächste[rs]?, ältere, suivante?s?,
  siguientes?, pr[oó]xim[oa]s?, seguinte, avançar, successiv[oaie], avanti, prossim[oa], volgende,
  nästa, næste, neste, seuraava, następn[aye], dalej, další, ďalš(?:ia|ie|í), ďalej, következő,
  următo(?:r|rul|area), înainte, sonraki, ileri, i̇leri, επόμεν[ηοα], следующ(?:ая|ий|ие), след, далее,
  дальше, впер[её]д, наступна, далі, следваща, напред, التالي, التالية, بعدی, بعد, הבא, अगला, आगे,
  ถัดไป, ต่อไป, tiếp(?: theo)?, sau, berikutnya, selanjutnya, seterusnya, 次へ?, 次の件, 下一?, 后一?, 다음`);

const PREVIOUS = anyOf(`prev, previous, newer, zurück, vorherige[rs]?, neuere, précédente?s?,
  anterior(?:es)?, precedent[ei], indietro, vorige, föregående, forrige, edellinen, poprzedni[ae]?,
  předchozí, predchádzajúca, előző, înapoi, önceki, προηγούμεν[ηοα], предыдущ(?:ая|ий|ие), пред, назад,
  попередня, предишна, السابق, السابقة, قبلی, הקודם, पिछला, ก่อนหน้า, trước, sebelumnya, 前へ?, 前の件,
  上一?, 이전`);

const FIRST = anyOf(`first, erste, première, primera, primeira, prima, eerste, första, første,
  pierwsza, первая, перша, 最初へ?, 先頭, 第一, 처음`);

const ROWS = anyOf(`rows?, results?, items?, records?, entries, entry, matches, hits, ergebnisse?,
  einträge[n]?, treffer, zeilen, datensätze[n]?, résultats?, éléments?, lignes, entrées, resultados?,
  registros?, elementos?, filas, itens, risultati, elementi, righe, resultaten, rijen, resultat(?:er)?,
  tulosta, wyników, výsledků, találat, sonuç, kayıt, результат(?:а|ов|ів)?, запис(?:ей|и|ів), строк,
  نتيجة, نتائج, תוצאות, परिणाम, รายการ, kết quả, hasil, 件, 条, 條, 筆, 건`);

const MORE = anyOf(
  `(?:load|show|see|view|get|fetch) (?:\\p{L}+ )?(?:more|older|next)(?: \\p{L}+){0,2},
  more(?: ${ROWS})?, (?:mehr|weitere)(?: \\p{L}+)? (?:laden|anzeigen|zeigen), mehr, weitere ${ROWS},
  (?:charger|voir|afficher|en voir) (?:plus|davantage|la suite)(?: de? \\p{L}+)?, plus de ${ROWS},
  (?:cargar|ver|mostrar|carregar) (?:más|mais)(?: \\p{L}+)?, (?:más|mais) ${ROWS},
  (?:carica|mostra|vedi) (?:altr[oie]|di più)(?: \\p{L}+)?, meer (?:laden|tonen|weergeven),
  (?:laad|toon) meer, (?:visa|ladda) (?:fler|mer), (?:vis|indlæs|last inn) (?:flere|mere?),
  (?:näytä|lataa) lisää, (?:pokaż|załaduj|wczytaj) więcej, (?:načíst|zobrazit|načítať) (?:další|více|viac),
  (?:több|továbbiak) betöltése, (?:încarcă|arată|vezi) mai mult(?:e)?, daha fazla(?: yükle| göster)?,
  (?:φόρτωση|εμφάνιση) περισσότερων, περισσότερα, (?:показать|загрузить) (?:ещ[её]|больше), ещ[её],
  (?:показати|завантажити) (?:ще|більше), (?:зареди|покажи) още, (?:تحميل |عرض )?المزيد,
  (?:نمایش |بارگذاری )?بیشتر, (?:טען|הצג) עוד, और (?:देखें|दिखाएं|लोड करें), (?:โหลด|ดู|แสดง)เพิ่ม(?:เติม)?,
  (?:xem|tải) thêm, (?:muat|tampilkan|lihat) lebih banyak, (?:もっと|さらに)(?:見る|表示|読み込む),
  (?:加载|显示|查看|載入|顯示)更多, 더 ?보기, 더 불러오기`.replaceAll("{0,2}", "?(?: \\p{L}+)?"),
);

/** @param {string} word */
const turning = (word) =>
  new RegExp(
    `^(?:(?:go ?to|zur|aller à la|ir a la) (?:the )?)?(?:${PAGE} ?)?${word}` +
      `(?: ?${PAGE}| ${ROWS}| posts)?$`,
    "u",
  );

/** Each tests a whole label, as `wordsOf` gives it: "Next step" and "Next month" turn no page. */
export const LABELS = {
  next: turning(NEXT),
  previous: turning(PREVIOUS),
  first: new RegExp(`${turning(FIRST).source}|^首页$`, "u"),
  more: new RegExp(`^${MORE}$`, "u"),
};

/** Words for "next" that are as often an action on the rows, or a way to sort them. */
export const AMBIGUOUS = /^(forward|older|ältere|vor|sau|بعد)$/u;
/** Labels that are not safe to press, and that rule out an end. */
export const MAY_LEAD_ON =
  /^(see|view|show) all|^(next|older|earlier)\b(?! (step|question|chapter|section|article|post)$)/;

export const NO_MORE_ROWS =
  /\b(options?|actions?|info\w*|details?|filters?|about|settings|columns|like)\b/;
export const PAGE_WORD = new RegExp(`(?<![a-z])${PAGE}(?![a-z])`, "iu");
export const COUNT_OF_ROWS = new RegExp(
  `(?:^|[^#])# ?(?:(?:total|matching|search) )?${ROWS}(?![a-z])|^${ROWS}(?: found)?: ?#$`,
  "iu",
);
export const NO_TOTAL =
  /\bper\b|\bpro\b|\bpar\b|\bpor\b|\/ ?\p{L}|select|ausgewählt|about|approx|more than|over #|ungefähr|environ|約|约|[>~≈] ?#(?! ?\p{L}* ?#)|#\+|\bnew\b|\bcart\b|loaded|\p{Sc}|%/iu;
export const TROUBLE =
  /\b(error|failed|could ?n.t|could not|unable to|went wrong|try again|retry|expired|(sign|log) ?in (again|to))\b/i;

/**
 * A label with no arrows, numbers or marks.
 * @param {string} label
 */
export function wordsOf(label) {
  const letters = label
    .normalize("NFC")
    .toLowerCase()
    .replace(/\p{Nd}+/gu, "");
  return letters.replace(/[^\p{L}\p{M}]+/gu, " ").trim();
}

const NUMBER = /\d{1,3}(?:[,.'’٬ ]\d{3})+(?!\d)|\d+/g;

/**
 * A text's whole numbers, and the text with a `#` for each.
 * @param {string} text
 */
export function numbersIn(text) {
  const plain = text.replaceAll("#", "№").replace(/(?!\d)\p{Nd}/gu, (digit) => {
    // Each script's digits stand in a row, from its zero.
    let [point, value] = [digit.codePointAt(0) ?? 0, 0];
    while (/\p{Nd}/u.test(String.fromCodePoint(--point))) value++;
    return String(value % 10);
  });
  const numbers = (plain.match(NUMBER) ?? []).map((number) => Number(number.replace(/\D/g, "")));
  return { numbers, form: plain.replace(NUMBER, "#") };
}

/** Two numbers that bound a range, in a form from `numbersIn`. */
export const RANGE = /# ?(?:[-–—~～〜]|\p{L}{1,7}) ?#/u;

/** The whole text with which a page says that its list has no rows. */
export const EMPTY = new RegExp(
  "^((there are )?no (\\p{L}+ )?(rows|results|records|items|entries|data|matches)( (were )?found| to (show|display))?" +
    "|no \\p{L}+ (were )?found|nothing (was )?found|keine (ergebnisse|einträge|daten|treffer)( gefunden)?" +
    "|aucun résultat|(sin|no hay) resultados|nenhum resultado|nessun risultato)\\W*$",
  "iu",
);

//! Which notes bear on a query: BM25 over their words, and the cosine of their embeddings.

use std::collections::BTreeSet;

use super::notes::Note;

/// The start of a word stands for all its forms, in any language.
const STEM_LENGTH: usize = 5;
const STOP_WORDS: &str = "a an and are as at be by do for from has have how i in is it its me my \
    of ok on or that the then this to was we were what when where which who will with you your";

/// How much the words add to the cosine. They tell ids and numbers apart, which embeddings blur.
const WORDS_WEIGHT: f32 = 0.3;
const LEAST_SIMILARITY: f32 = 0.25;

pub struct Query {
    pub text: String,
    /// How many notes it may bring.
    pub count: usize,
}

/// `vectors` has one for each query, or none.
pub fn best<'a>(notes: &[&'a Note], queries: &[Query], vectors: &[Vec<f32>]) -> Vec<&'a Note> {
    let mut chosen: Vec<&Note> = Vec::new();
    for (place, query) in queries.iter().enumerate() {
        let mut scores = word_scores(notes, &words_of(&query.text));
        let mut least = f32::MIN_POSITIVE;
        if let Some(vector) = vectors.get(place) {
            for (score, note) in scores.iter_mut().zip(notes) {
                *score = *score * WORDS_WEIGHT + similarity(note, vector);
            }
            least = LEAST_SIMILARITY;
        }
        least = least.max(scores.iter().copied().fold(0.0, f32::max) / 2.0);
        // Of equals, the newest comes first.
        let scored = scores.into_iter().zip(notes.iter().copied()).rev();
        let mut ranked: Vec<_> = scored.filter(|(score, _)| *score >= least).collect();
        ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
        let most = chosen.len() + query.count;
        for (_, note) in ranked {
            // A model's own notes repeat each other from step to step.
            if chosen.len() < most && !chosen.iter().any(|it| note.words.is_subset(&it.words)) {
                chosen.push(note);
            }
        }
    }
    chosen.sort_by(|one, other| one.time.total_cmp(&other.time));
    chosen
}

/// As a share of what a note of average length with all the words would get.
fn word_scores(notes: &[&Note], wanted: &BTreeSet<String>) -> Vec<f32> {
    let total = notes.len() as f32;
    let rarity = |word: &String| {
        let count = notes.iter().filter(|note| note.words.contains(word)).count() as f32;
        (1.0 + (total - count + 0.5) / (count + 0.5)).ln()
    };
    let weights: Vec<_> = wanted.iter().map(|word| (word, rarity(word))).collect();
    let whole = weights.iter().map(|(_, weight)| weight).sum::<f32>().max(f32::EPSILON);
    let average = notes.iter().map(|note| note.words.len()).sum::<usize>().max(1) as f32 / total;
    let score = |note: &&Note| {
        let shared = weights.iter().filter(|(word, _)| note.words.contains(*word));
        let length = note.words.len() as f32 / average;
        shared.map(|(_, weight)| weight).sum::<f32>() / whole * 2.2 / (1.3 + 0.9 * length)
    };
    notes.iter().map(score).collect()
}

fn similarity(note: &Note, query: &[f32]) -> f32 {
    let own = note.embedding.as_ref().map(|it| &it.vector).filter(|own| own.len() == query.len());
    own.into_iter().flatten().zip(query).map(|(one, other)| one * other).sum()
}

pub fn normalized(vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    vector.into_iter().map(|part| if length.is_normal() { part / length } else { 0.0 }).collect()
}

pub fn words_of(text: &str) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    let text = text.to_lowercase();
    for run in text.split(|letter: char| !letter.is_alphanumeric()) {
        let letters: Vec<_> = run.chars().collect();
        for part in letters.chunk_by(|one, other| lacks_spaces(*one) == lacks_spaces(*other)) {
            let word = String::from_iter(part);
            if part.iter().copied().all(lacks_spaces) {
                words.extend(part.windows(part.len().min(2)).map(String::from_iter));
            } else if part.iter().any(char::is_ascii_digit) {
                words.insert(word);
            } else if !STOP_WORDS.split_whitespace().any(|stop| stop == word) {
                let singular = word.strip_suffix('s').filter(|rest| rest.len() > 2);
                words.insert(singular.unwrap_or(&word).chars().take(STEM_LENGTH).collect());
            }
        }
    }
    words
}

/// Thai, Lao, Japanese and Chinese, where pairs of letters stand for words.
fn lacks_spaces(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

#[cfg(test)]
mod tests {
    use super::super::notes::Origin;
    use super::*;

    #[test]
    fn a_note_is_found_by_its_words_or_its_meaning_and_no_other_comes() {
        let texts = ["The invoices total 412 EUR", "Parcel ZX-77 is late", "发票号码是九"];
        let mut notes =
            texts.map(|it| Note::new(it.into(), String::new(), 0.0, Origin::EarlierRun));
        notes[1].set_embedding(String::new(), normalized(vec![3.0, 4.0]));
        let found = |text: &str, vectors: &[Vec<f32>]| -> Vec<_> {
            let queries = [Query { text: text.into(), count: 3 }];
            best(&notes.each_ref(), &queries, vectors).iter().map(|it| it.text.clone()).collect()
        };
        assert_eq!(found("Enter the invoice's sum", &[]), [texts[0]]);
        assert_eq!(found("输入发票的号码", &[]), [texts[2]]);
        assert!(found("Where is the shipment?", &[]).is_empty());
        assert_eq!(found("Where is the shipment?", &[vec![0.0, 1.0]]), [texts[1]]);
        assert!(found("Where is the shipment?", &[vec![0.8, -0.6]]).is_empty());
    }
}

//! `qualm opinion`: the numbers of an opinion, and its picture.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use qualm::metrics::text::{Table, number};
use qualm::opinion::{Opinion, Prior};
use serde_json::json;

use crate::picture;

const EXAMPLES: &str = "\
Examples:
  qualm opinion --belief 0.6,0.1 --uncertainty 0.3 --base-rate 0.25 -o opinion.svg
  qualm opinion --evidence 12,4,1 --classes cat,dog,fox -o opinion.png";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// Belief in each class; two numbers are belief and disbelief
    #[arg(short, long, alias = "beliefs", value_name = "B,..", value_delimiter = ',')]
    #[arg(required_unless_present = "evidence")]
    belief: Vec<f64>,

    /// Uncertainty [default: what the beliefs leave of 1]
    #[arg(short, long, value_name = "U")]
    uncertainty: Option<f64>,

    /// Evidence for each class, in place of beliefs
    #[arg(short, long, value_name = "R,..", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["belief", "uncertainty"])]
    evidence: Vec<f64>,

    /// Probability of each class before any evidence; the last may be left out [default: equal]
    #[arg(short = 'a', long, alias = "base-rates", value_name = "A,..", value_delimiter = ',')]
    base_rate: Vec<f64>,

    /// Amount of evidence that the base rates are worth [default: the number of classes]
    #[arg(short = 'w', long, value_name = "W")]
    prior_weight: Option<f64>,

    /// Name of each class
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    classes: Vec<String>,

    /// Draw an opinion on two or three classes to this .svg or .png file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Print the numbers as one JSON object, with null for infinity
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let opinion = args.opinion()?;
    let names = args.names(opinion.classes())?;
    if let Some(path) = &args.output {
        picture::opinion::picture(&opinion, &names)?.save(path)?;
        eprintln!("wrote {}", path.display());
    }
    let numbers = if args.json { as_json(&opinion, &names) } else { as_text(&opinion, &names) };
    Ok(writeln!(std::io::stdout(), "{numbers}")?)
}

impl Args {
    fn opinion(&self) -> Result<Opinion> {
        let prior = self.prior(self.belief.len().max(self.evidence.len()))?;
        if self.belief.is_empty() {
            return Ok(Opinion::from_evidence_with(&self.evidence, prior)?);
        }
        let uncertainty = self.uncertainty.unwrap_or_else(|| remainder(&self.belief));
        Ok(Opinion::new(&self.belief, uncertainty)?.with_prior(prior)?)
    }

    fn prior(&self, classes: usize) -> Result<Prior> {
        let uniform = Prior::uniform(classes)?;
        let base_rates = match self.base_rate.len() {
            0 => uniform.base_rates().to_vec(),
            given if given + 1 == classes => [&self.base_rate[..], &[remainder(&self.base_rate)]].concat(),
            _ => self.base_rate.clone(),
        };
        ensure!(base_rates.len() == classes, "--base-rate needs {classes} numbers, one for each class");
        Ok(Prior::new(&base_rates, self.prior_weight.unwrap_or(uniform.weight()))?)
    }

    fn names(&self, classes: usize) -> Result<Vec<String>> {
        let names = match (self.classes.is_empty(), classes) {
            (true, 2) => vec!["true".to_owned(), "false".to_owned()],
            (true, _) => (1..=classes).map(|class| format!("class {class}")).collect(),
            (false, _) => self.classes.clone(),
        };
        ensure!(names.len() == classes, "--classes needs {classes} names, one for each class");
        Ok(names)
    }
}

/// What shares leave of 1. Decimals that sum to 1 leave exactly 0, whatever their binary forms sum to.
fn remainder(shares: &[f64]) -> f64 {
    let rest = 1.0 - shares.iter().sum::<f64>();
    if rest > 1e-14 { rest } else { 0.0 }
}

fn as_text(opinion: &Opinion, names: &[String]) -> String {
    let (evidence, projected, variance) = (opinion.evidence(), opinion.projected(), opinion.variance());
    let rows = names.iter().enumerate().map(|(class, name)| {
        [
            name.clone(),
            number(opinion.beliefs()[class]),
            number(opinion.prior().base_rates()[class]),
            number(evidence[class]),
            number(projected[class]),
            number(variance[class].sqrt()),
        ]
    });
    let table = Table::new(["class", "belief", "base rate", "evidence", "probability", "std. dev."], rows);
    let kind = match opinion {
        _ if opinion.is_dogmatic() => " (dogmatic)",
        _ if opinion.is_vacuous() => " (vacuous)",
        _ => "",
    };
    let [uncertainty, weight] = [opinion.uncertainty(), opinion.prior().weight()].map(number);
    let distribution = picture::opinion::distribution(opinion);
    format!(
        "{table}\nuncertainty   {uncertainty}{kind}\nprior weight  {weight}\ndistribution  {distribution}"
    )
}

fn as_json(opinion: &Opinion, names: &[String]) -> String {
    let object = json!({
        "classes": names,
        "beliefs": opinion.beliefs(),
        "uncertainty": opinion.uncertainty(),
        "base_rates": opinion.prior().base_rates(),
        "prior_weight": opinion.prior().weight(),
        "evidence": opinion.evidence(),
        "dirichlet": opinion.dirichlet(),
        "projected": opinion.projected(),
        "variance": opinion.variance(),
    });
    object.to_string()
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use clap::{Args as _, FromArgMatches};

    use super::*;

    fn parse(line: &str) -> Result<Args> {
        let command = Args::augment_args(clap::Command::new("opinion").no_binary_name(true));
        Ok(Args::from_arg_matches(&command.try_get_matches_from(line.split(' '))?)?)
    }

    #[test]
    fn beliefs_and_evidence_say_the_same() -> Result<()> {
        for line in ["-b 0.6,0.1 -u 0.3 -a 0.25,0.75 -w 3", "-b 0.6,0.1 -a 0.25 -w 3", "-e 6,1 -a 0.25 -w 3"]
        {
            assert_relative_eq!(parse(line)?.opinion()?.dirichlet()[..], [6.75, 3.25], epsilon = 1e-12);
        }
        Ok(())
    }

    #[test]
    fn beliefs_that_sum_to_one_are_dogmatic() -> Result<()> {
        assert!(parse("-b 0.7,0.2,0.1")?.opinion()?.is_dogmatic());
        Ok(())
    }

    #[test]
    fn every_kind_of_opinion_can_be_drawn() -> Result<()> {
        let pairs = ["-e 4,1", "-e 0,0", "-b 1,0", "-e 0,3 -a 0", "-e 0,0 -w 0.1", "-e 1e300,1"];
        let triples =
            ["-e 4,1,2", "-e 0,0,0", "-b 1,0,0", "-e 0,3,1 -a 0,0.5", "-e 0,0,0 -w 0.1", "-e 1,1e300,1"];
        for line in pairs.into_iter().chain(triples) {
            let args = parse(line)?;
            let opinion = args.opinion()?;
            let svg = picture::opinion::picture(&opinion, &args.names(opinion.classes())?)?.svg();
            assert!(svg.contains("projected") && !svg.contains("NaN"), "{line}");
        }
        Ok(())
    }

    #[test]
    fn errors_name_their_cause() {
        let cases = [
            ("-b 0.7,0.5", "must sum to 1, not 1.2"),
            ("-e -1", "at least 2 classes"),
            ("-e 1,2 -u 0.5", "cannot be used with"),
            ("-e 1,2,3 -a 0.5", "--base-rate needs 3 numbers"),
            ("-e 1,2 --classes a", "--classes needs 2 names"),
            ("-e 1,2,3,4 -o four.svg", "2 or 3 classes"),
        ];
        for (line, cause) in cases {
            let message = parse(line).and_then(run).unwrap_err().to_string();
            assert!(message.contains(cause), "{line} gives {message:?}");
        }
    }
}

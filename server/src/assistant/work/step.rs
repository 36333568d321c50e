//! One model call.

use std::time::Instant;

use super::job::{Halt, RunJob};
use crate::assistant::catalog::BYTES_PER_TOKEN;
use crate::assistant::model::{AnswerStream, ModelAnswer, ModelMessage, ModelRequest, Tool};
use crate::common::metrics::METRICS;

pub struct Step<'a> {
    job: &'a RunJob<'a>,
    stream: Option<AnswerStream>,
    pub answer: ModelAnswer,
    request_bytes: usize,
    /// How much of the answer's text has gone into the reply.
    relayed_bytes: usize,
}

impl<'a> Step<'a> {
    /// Asks the model, and waits for its first output. With `force` it must call one of the tools.
    pub async fn begin(
        job: &'a RunJob<'a>,
        system: &str,
        messages: &[ModelMessage],
        tools: &[Tool],
        force: bool,
    ) -> Result<Self, Halt> {
        job.unless_stopped(job.count_step()).await??;
        let request =
            ModelRequest { system, messages, tools, force, thinking: job.brief.thinking, user_hash: &job.user_hash };
        let request_bytes = system.len() + messages.iter().map(ModelMessage::size).sum::<usize>();
        let mut step = Self { job, stream: None, answer: ModelAnswer::default(), request_bytes, relayed_bytes: 0 };
        let began = Instant::now();
        match job.unless_stopped(job.brief.model.client.ask(request, &mut step.answer)).await {
            Ok(asked) => step.stream = asked.map_err(|error| job.failure(&error))?,
            Err(stopped) => {
                // The provider bills a request that it has begun to work on.
                step.end();
                return Err(stopped);
            }
        }
        METRICS.first_output_seconds.observe(began.elapsed().as_secs_f64());
        Ok(step)
    }

    /// Waits for more of the answer. False means that it was whole already.
    pub async fn advance(&mut self) -> Result<bool, Halt> {
        let Some(stream) = self.stream.as_mut().filter(|_| !self.answer.closed) else { return Ok(false) };
        self.job.unless_stopped(stream.advance(&mut self.answer)).await?.map_err(|error| self.job.failure(&error))?;
        Ok(true)
    }

    /// Passes the answer's new words on to the fork's owner. Many models put a blank line before a call, and that is no
    /// reply.
    pub async fn relay_words(&mut self) {
        let text = &self.answer.text[self.relayed_bytes..];
        match self.relayed_bytes {
            0 if text.trim().is_empty() => return,
            0 => self.job.say(text.trim_start()).await,
            _ if text.is_empty() => {}
            _ => self.job.run.reply(text).await,
        }
        self.relayed_bytes = self.answer.text.len();
    }

    /// Hangs up, and charges for the call. What the provider has not reported, as after a stop, is estimated.
    pub fn end(self) -> ModelAnswer {
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let mut usage = self.answer.usage;
        if usage.input_tokens == 0 {
            usage.input_tokens = estimate(self.request_bytes);
        }
        if usage.output_tokens == 0 || !self.answer.closed {
            usage.output_tokens = usage.output_tokens.max(estimate(self.answer.size()));
        }
        self.job.charge(usage);
        self.answer
    }
}

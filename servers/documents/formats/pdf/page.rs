//! What a page shows: its letters, its ruled lines and its pictures.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::page::Page as Source;
use hayro_interpret::kurbo::{Affine, BezPath, PathSeg, Point, Rect, Shape, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, Paint, SoftMask, TransformExt, interpret_page,
};

use super::annotations;

/// The units of a glyph in one height of its type.
const UNITS: f64 = 1_000.0;
/// A filled shape that is thinner than this many points is a ruled line.
const THIN: f64 = 2.5;
const MAX_LETTERS: usize = 200_000;
const MAX_SHAPES: usize = 5_000;
/// A page that is mostly a picture is a scan, unless it has more letters than a stamp or a footer.
const STAMP_LETTERS: usize = 200;
const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// Its position is that on a page which is turned until the letter stands upright, with y downwards.
#[derive(Clone)]
pub(super) struct Letter {
    pub(super) text: String,
    pub(super) left: f64,
    pub(super) right: f64,
    pub(super) baseline: f64,
    pub(super) size: f64,
    /// In degrees.
    pub(super) turn: i32,
    is_invisible: bool,
}

#[derive(Default)]
pub(super) struct Page {
    pub(super) letters: Vec<Letter>,
    /// Level and upright lines, as rectangles without breadth.
    pub(super) rules: Vec<Rect>,
    pub(super) comments: Vec<String>,
    pub(super) frame: Rect,
    /// What white letters can be seen against.
    backgrounds: Vec<Rect>,
    pictured: f64,
    shapes: usize,
}

impl Letter {
    pub(super) fn upright(text: String, at: Point, width: f64, size: f64) -> Self {
        Self { text, left: at.x, right: at.x + width, baseline: at.y, size, turn: 0, is_invisible: false }
    }
}

impl Page {
    pub(super) fn draw<'a>(source: &Source<'a>, cache: &InterpreterCache<'a>) -> Result<Self, String> {
        let ((width, height), placing) = (source.render_dimensions(), source.initial_transform(true).to_kurbo());
        let mut page = Self { frame: Rect::new(0.0, 0.0, width.into(), height.into()), ..Self::default() };
        let mut context = Context::new(placing, page.frame, cache, source.xref(), InterpreterSettings::default());
        interpret_page(source, &mut context, &mut page);
        if page.letters.len() > MAX_LETTERS {
            return Err(format!("a page has more than {MAX_LETTERS} letters"));
        }
        // Invisible letters are what OCR read in a picture. Anywhere else they are hidden text.
        let is_picture = page.is_picture();
        page.letters.retain(|letter| !letter.is_invisible || is_picture);
        annotations::read(source, placing, &mut page);
        Ok(page)
    }

    fn is_picture(&self) -> bool {
        self.pictured > self.frame.area() / 2.0
    }

    /// Why its letters are not what a person would read on it.
    pub(super) fn unreadable(&self) -> Option<&'static str> {
        let count = self.letters.iter().filter(|letter| !letter.text.trim().is_empty()).count();
        let unknown = self.letters.iter().filter(|letter| letter.text.contains(UNKNOWN)).count();
        let is_stamped =
            count < STAMP_LETTERS && self.is_picture() && self.letters.iter().all(|it| self.is_in_margin(it));
        if is_stamped || (count == 0 && (self.pictured > 0.0 || self.shapes > 0)) {
            Some("it is scanned and has no text layer; run OCR on it")
        } else {
            (3 * unknown > count).then_some("its font does not say which letters it shows; run OCR on it")
        }
    }

    fn is_in_margin(&self, letter: &Letter) -> bool {
        let share = letter.baseline / self.frame.height();
        !letter.is_invisible && (letter.turn != 0 || !(0.12..0.88).contains(&share))
    }
}

fn is_white(paint: &Paint) -> bool {
    matches!(paint, Paint::Color(color) if color.to_rgba().to_rgba8()[..3].iter().all(|part| *part > 250))
}

impl<'a> Device<'a> for Page {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let is_white = matches!(mode, DrawMode::Fill(_)) && is_white(&props.paint);
        for glyph in run.glyphs().iter().take((MAX_LETTERS + 1).saturating_sub(self.letters.len())) {
            let [a, b, c, d, x, y] = (props.transform * glyph.transform()).as_coeffs();
            let (along, up, at) = (Vec2::new(a, b), Vec2::new(c, d), Point::new(x, y));
            let size = along.normalize().cross(up).abs() * UNITS;
            let is_seen = self.frame.inflate(size, size).contains(at)
                && (!is_white || self.backgrounds.iter().any(|ground| ground.inflate(size, size).contains(at)));
            if !is_seen || !size.is_normal() {
                continue;
            }
            let text = match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.into(),
                Some(BfString::String(letters)) => letters,
                None => UNKNOWN.into(),
            };
            let advance = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let width = advance.map_or(size / 2.0, |advance| f64::from(advance) * along.length());
            // A scan is often a little askew.
            let turn = (along.atan2().to_degrees() / 10.0).round() as i32 * 10;
            let upright = Letter::upright(text, Affine::rotate(-f64::from(turn).to_radians()) * at, width, size);
            self.letters.push(Letter { turn, is_invisible: matches!(mode, DrawMode::Invisible), ..upright });
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        if is_white(&props.paint) || matches!(mode, DrawMode::Invisible) {
            return;
        }
        self.shapes += 1;
        let path = props.transform * path;
        let bounds = path.bounding_box();
        if !matches!(mode, DrawMode::Stroke(_)) && bounds.size().min_side() > THIN {
            match self.backgrounds.as_mut_slice() {
                [.., last] if self.shapes > MAX_SHAPES => *last = last.union(bounds),
                _ => self.backgrounds.push(bounds),
            }
            if matches!(mode, DrawMode::Fill(_)) {
                return;
            }
        }
        for segment in path.segments() {
            let PathSeg::Line(line) = segment else { continue };
            let rule = line.bounding_box();
            if rule.size().min_side() < 0.5 && rule.size().max_side() > THIN && self.rules.len() < MAX_SHAPES {
                self.rules.push(rule);
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let bounds = props.transform.transform_rect_bbox(pixels).intersect(self.frame);
        self.pictured += bounds.area();
        if self.backgrounds.len() < MAX_SHAPES {
            self.backgrounds.push(bounds);
        }
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}

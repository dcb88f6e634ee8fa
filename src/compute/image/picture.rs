//! The pixels of one image.

words! {
    /// The channels of a decoded image, as Pillow names them.
    pub enum ImageMode {
        /// Red, green and blue. Alpha is dropped.
        Rgb = "rgb",
        /// With alpha, which is 255 where the image has none.
        Rgba = "rgba",
        /// One channel of grey, by the weights of ITU-R 601.
        L = "l",
        /// The numbers that a palette or grey PNG stores, such as the classes of a mask.
        P = "p",
        /// The same as `uint16`, which also holds those of a 16-bit PNG, such as a depth map.
        I16 = "i;16",
    }
}

impl ImageMode {
    pub(crate) fn channels(self) -> usize {
        match self {
            Self::Rgb => 3,
            Self::Rgba => 4,
            Self::L | Self::P | Self::I16 => 1,
        }
    }
}

/// Grey, grey with alpha, RGB or RGBA, by the number of channels.
pub(super) struct Picture {
    /// Height, width and channels.
    pub shape: [usize; 3],
    pub pixels: Vec<u8>,
}

impl Picture {
    pub(super) fn blank(shape: [usize; 3]) -> Self {
        Self { shape, pixels: vec![0; shape.iter().product()] }
    }

    pub(super) fn in_mode(self, mode: ImageMode) -> Self {
        match self.shape[2] {
            channels if channels == mode.channels() => self,
            1 => self.converted(mode, |&[grey]| [grey, grey, grey, 255]),
            2 => self.converted(mode, |&[grey, alpha]| [grey, grey, grey, alpha]),
            3 => self.converted(mode, |&[red, green, blue]| [red, green, blue, 255]),
            _ => self.converted(mode, |&pixel| pixel),
        }
    }

    fn converted<const N: usize>(&self, mode: ImageMode, to_rgba: impl Fn(&[u8; N]) -> [u8; 4]) -> Self {
        let colours = self.pixels.as_chunks::<N>().0.iter().map(to_rgba);
        let grey = |[red, green, blue, _]: [u8; 4]| {
            ((u32::from(red) * 19595 + u32::from(green) * 38470 + u32::from(blue) * 7471 + 0x8000) >> 16) as u8
        };
        let pixels = match mode {
            ImageMode::Rgb => {
                colours.map(|[red, green, blue, _]| [red, green, blue]).collect::<Vec<_>>().into_flattened()
            }
            ImageMode::Rgba => colours.collect::<Vec<_>>().into_flattened(),
            ImageMode::L | ImageMode::P | ImageMode::I16 => colours.map(grey).collect(),
        };
        Self { shape: [self.shape[0], self.shape[1], mode.channels()], pixels }
    }
}

package opencl

// Versions are in the vendor's own words, such as "OpenCL 3.0 CUDA" and "580.95.05".
type Versions struct{ OpenCL, Driver string }

// Versions asks the driver what it supports on this device, and its own version.
func (d *Device) Versions() Versions {
	all, _ := discover()
	for _, h := range all {
		if h.info.ID == d.Info().ID {
			return Versions{textProperty(h.id, clDeviceVersion), textProperty(h.id, clDriverVersion)}
		}
	}
	return Versions{}
}
